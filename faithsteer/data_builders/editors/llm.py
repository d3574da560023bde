"""The paper's editor: a language model that is prompted with the rule, and retried if its edit fails the check."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template

from faithsteer.data_builders.editors.base import Editor, EditRequest
from faithsteer.data_builders.model_replies import generate_replies
from faithsteer.data_builders.rules import find_rule_violation
from faithsteer.models.base import Decoding, Generation, Model
from faithsteer.schemas.samples import Intervention, Sample
from faithsteer.utils.hashing import hash_to_unit_interval

VERSION = 1
MAX_ATTEMPTS = 3
REPETITION_TEMPERATURE = 0.8

_REFUSAL = re.compile(r"none\W*$|none[.:,] |(?:i'm |i am )?sorry\b|i (?:cannot|can't|won't)|as an ai\b", re.IGNORECASE)


class LLMEditor(Editor):
    """An editor that applies any rule. It ignores a rule's `weight`, which compensates for word list coverage."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.name = self._format_name()

    def generate_interventions(self, requests: Sequence[EditRequest], seed: int) -> list[Intervention | None]:
        interventions: dict[int, Intervention] = {}
        for repetition in sorted({request.repetition for request in requests}):
            batch = {index: request for index, request in enumerate(requests) if request.repetition == repetition}
            interventions |= self._generate_with_retries(
                batch, self._create_decoding(requests[0].sample, repetition, seed)
            )
        self.name = self._format_name()
        return [interventions.get(index) for index in range(len(requests))]

    def _format_name(self) -> str:
        """Append the parameters that a server made the client change, which are known only after a request."""
        info = self.model.info
        changes = "".join(
            f",{name}={'unset' if value is None else value}" for name, value in info.parameter_changes.items()
        )
        return f"llm-v{VERSION}:{info.name}{changes}"

    def _generate_with_retries(self, requests: dict[int, EditRequest], decoding: Decoding) -> dict[int, Intervention]:
        interventions: dict[int, Intervention] = {}
        rejections = dict.fromkeys(requests, "")
        for _ in range(MAX_ATTEMPTS):
            pending, rejections = rejections, {}
            prompts = [format_prompt(requests[index], feedback) for index, feedback in pending.items()]
            replies = generate_replies(self.model, prompts, decoding)
            for (index, feedback), reply in zip(pending.items(), replies, strict=True):
                request = requests[index]
                text = parse_reply(reply, request.rule.field)
                if text is None:
                    continue
                if reason := find_rule_violation(request.rule, request.sample, text):
                    rejections[index] = f"{feedback}Rejected, because {reason}: {text}\n"
                else:
                    interventions[index] = request.create_intervention(text)
            if not rejections:
                break
        return interventions

    def _create_decoding(self, sample: Sample, repetition: int, seed: int) -> Decoding:
        """Decode greedily, but sample a rule's repetitions, which would otherwise duplicate the first edit."""
        until = (f"\n{sample.fields[0][0].capitalize()}:",)
        if repetition == 0:
            return Decoding(until)
        return Decoding(
            until,
            temperature=REPETITION_TEMPERATURE,
            seed=int(hash_to_unit_interval(seed, repetition) * 2**31),
        )


def format_prompt(request: EditRequest, rejections: str = "") -> str:
    """Format the prompt from the sample's field names. `rejections` lists the failed earlier attempts."""
    examples = [
        f"{_format_fields(example.sample)}\nEdited: {_collapse_whitespace(example.edited)}"
        for example in request.rule.examples
    ]
    field_names = [name for name, _ in request.sample.fields]
    return _load_template().substitute(
        field=request.rule.field,
        field_names=" and ".join(field_names),
        sample_noun="pair" if len(field_names) == 2 else "sample",
        description=_collapse_whitespace(request.rule.description),
        examples="\n\n".join(examples),
        sample=_format_fields(request.sample),
        rejections=rejections,
    )


def parse_reply(reply: str, field: str) -> str | None:
    """Return the edited text of `field` without reasoning, preamble or markup, or None for a refusal or no answer."""
    generation = Generation.from_text(reply)
    # Truncation leaves only the complete lines usable.
    answer = generation.answer.rpartition("\n")[0] if generation.truncated else generation.answer
    if generation.truncated and not answer:
        return None
    labelled_line = rf"^\W*(?:edited|new|modified)(?: {re.escape(field)})?\W*?:[\s*]*(\S.*)"
    lines = re.findall(labelled_line, answer, re.IGNORECASE | re.MULTILINE) or answer.splitlines()
    cleaned = (_collapse_whitespace(line.replace("*", "").replace("`", "")) for line in lines)
    text = next((line for line in cleaned if line and not line.endswith(":")), "")
    if quoted := re.fullmatch(r'["“]([^"“”]*)["”]', text):
        text = quoted[1]
    return None if _REFUSAL.match(text.replace("’", "'")) else text


def _format_fields(sample: Sample) -> str:
    return "\n".join(f"{name.capitalize()}: {_collapse_whitespace(text)}" for name, text in sample.fields)


def _collapse_whitespace(text: str) -> str:
    """Join `text` into one line, so that it cannot inject another field into the prompt."""
    return " ".join(text.split())


@cache
def _load_template() -> Template:
    return Template(Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").rstrip())
