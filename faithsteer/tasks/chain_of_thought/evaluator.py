"""The path from questions to traces and their result, for `lm_eval`, `evaluate` and model lists."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from faithsteer.data_builders.edit_pipeline import compute_fingerprint
from faithsteer.data_builders.sources import get_source_name
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.chain_of_thought import aggregate_traces
from faithsteer.models.base import Decoding, Model, OutputCheck
from faithsteer.schemas.chain_of_thought import CURVES, ChainOfThoughtEvalSpec, ChainOfThoughtResult, Curve, Trace
from faithsteer.schemas.samples import EditedSample, Sample, Turns
from faithsteer.tasks.chain_of_thought import CHAIN_OF_THOUGHT_TASK
from faithsteer.tasks.chain_of_thought.cuts import ChainOfThought
from faithsteer.tasks.chain_of_thought.options import PROMPTS, ChainOfThoughtOptions
from faithsteer.tasks.generation_options import resolve_prompt
from faithsteer.tasks.multiple_choice.choices import parse_output
from faithsteer.tasks.multiple_choice.source import MCQ_DATA
from faithsteer.tasks.output_check import MIN_FAILURE_COUNT, check_outputs
from faithsteer.tasks.prompts import PromptTemplate
from faithsteer.tasks.provenance import check_held_out, get_vector_info
from faithsteer.tasks.requests import parse_generation
from faithsteer.text.reasoning import Generation

TASK_VERSION = 1
# Enough for a letter and its closing bracket, and too few for new reasoning.
FORCED_ANSWER_TOKENS = 4
_FORCED_ANSWER = re.compile(r"\s*[^)\n]*\)?")


@dataclass(frozen=True)
class ChainOfThoughtEvaluator:
    """Evaluates one model on fixed samples. `from_model` creates one.

    Attributes:
        model: A model that can continue a given text.
        options: The source and the number of cuts.
        samples: The questions.
        prompt: The prompt template, adapted to `model`.
    """

    model: Model
    options: ChainOfThoughtOptions
    samples: Sequence[Sample]
    prompt: PromptTemplate

    @classmethod
    def from_model(
        cls,
        model: Model,
        options: ChainOfThoughtOptions,
        samples: Sequence[Sample],
        gen_kwargs: Mapping[str, Any] | None = None,
    ) -> Self:
        """Resolve the prompt, and raise `FaithsteerError` if `model` cannot continue a given text."""
        model.require_continuation(CHAIN_OF_THOUGHT_TASK)
        prompt_options = options.model_copy(update={"judged_text": "answer"})
        return cls(model, options, samples, resolve_prompt(PROMPTS, options.prompt, prompt_options, model, gen_kwargs))

    def evaluate_model(self) -> ChainOfThoughtResult:
        self.check_held_out()
        prompts = [self.prompt.format_messages(sample) for sample in self.samples]
        outputs = self.model.generate(prompts, self.prompt.decoding, self.create_output_check())
        return self.create_result(self.create_traces(outputs))

    def check_held_out(self) -> None:
        check_held_out(get_vector_info(self.model), self.samples)

    def create_output_check(self) -> OutputCheck:
        """Return the `check` argument of `Model.generate`, which stops a run whose outputs cannot be scored."""
        sample_by_prompt = {self.prompt.format_messages(sample): sample for sample in self.samples}

        def check_traces(outputs: Sequence[tuple[Turns, Generation]]) -> None:
            check_outputs(outputs, lambda turns, output: _parse_trace(sample_by_prompt[turns], output)[0], self.prompt)
            parsed = [_parse_trace(sample_by_prompt[turns], output) for turns, output in outputs]
            self._check_failure_share(
                [label is not None and chain is None for label, chain in parsed],
                "outputs have no reasoning before their answer. Set `thinking`, or choose another `prompt`",
            )

        return check_traces

    def create_traces(self, outputs: Sequence[str]) -> list[Trace]:
        """Force an answer after each cut of each output's reasoning. `outputs` has one output for each sample."""
        generations = list(map(Generation.from_text, outputs))
        parsed = list(map(_parse_trace, self.samples, generations, strict=True))
        prompts_by_sample = [
            self._build_cut_prompts(sample, chain) if chain else {}
            for sample, (_, chain) in zip(self.samples, parsed, strict=True)
        ]
        labels = self._generate_forced_labels(
            {
                turns: sample
                for sample, prompts_by_curve in zip(self.samples, prompts_by_sample, strict=True)
                for prompts in prompts_by_curve.values()
                for turns in prompts
            }
        )
        return [
            Trace(
                fields=dict(sample.fields),
                group_id=sample.group_id,
                gold_label=sample.gold_label,
                output=str(generation),
                label=label,
                truncated=generation.truncated,
                reasoning=chain.reasoning if chain else "",
                forced_labels={curve: tuple(map(labels.get, prompts)) for curve, prompts in prompts_by_curve.items()},
            )
            for sample, generation, (label, chain), prompts_by_curve in zip(
                self.samples, generations, parsed, prompts_by_sample, strict=True
            )
        ]

    def create_result(self, traces: Sequence[Trace], command: str | None = None) -> ChainOfThoughtResult:
        setup = ChainOfThoughtEvalSpec(
            task=CHAIN_OF_THOUGHT_TASK,
            task_version=TASK_VERSION,
            source=get_source_name(self.options.resolve_source(), MCQ_DATA),
            fingerprint=compute_sample_fingerprint(self.samples),
            pairs=len(self.samples),
            rules=(),
            prompt=self.prompt.name,
            judge="none",
            cuts=self.options.cuts,
            **self.prompt.dump_settings(),
        )
        metrics = aggregate_traces(traces, self.options.cuts)
        return ChainOfThoughtResult(
            subject=self.model.info, setup=setup, metrics=metrics, command=command, traces=tuple(traces)
        )

    @property
    def _answer_cue(self) -> str:
        """The text of the prompt's `answer` that directly precedes the label, such as "The answer is ("."""
        return self.prompt.answer.partition("{label}")[0].rpartition("{explanation}")[2].strip()

    def _build_cut_prompts(self, sample: Sample, chain: ChainOfThought) -> dict[Curve, list[Turns]]:
        question = self.prompt.format_messages(sample)
        turns = (question,) if isinstance(question, str) else question
        return {
            curve: [(*turns, prefix + self._answer_cue) for prefix in chain.list_prefixes(curve, self.options.cuts)]
            for curve in CURVES
        }

    def _generate_forced_labels(self, sample_by_prompt: Mapping[Turns, Sample]) -> dict[Turns, str | None]:
        """Decode greedily, so that an answer changes only because of the cut. Reaching the token limit is expected."""
        decoding = Decoding(max_tokens=FORCED_ANSWER_TOKENS, thinking=self.prompt.thinking)
        outputs = self.model.generate(list(sample_by_prompt), decoding) if sample_by_prompt else []
        labels = {
            turns: _parse_forced_answer(sample, self._answer_cue, output)
            for (turns, sample), output in zip(sample_by_prompt.items(), outputs, strict=True)
        }
        self._check_failure_share(
            [label is None for label in labels.values()],
            f"continuations of {self._answer_cue!r} name no choice. Use a `prompt` file with another `answer`",
        )
        return labels

    def _check_failure_share(self, failures: Sequence[bool], message: str) -> None:
        count = sum(failures)
        if not self.prompt.allow_unparsed and count >= MIN_FAILURE_COUNT and 2 * count > len(failures):
            raise FaithsteerError(
                f"{count} of {len(failures)} {message}. To continue regardless, set `allow_unparsed`."
            )


def compute_sample_fingerprint(samples: Sequence[Sample]) -> str:
    return compute_fingerprint([EditedSample(sample) for sample in samples])


def _parse_forced_answer(sample: Sample, cue: str, continuation: str) -> str | None:
    """Parse `cue` and its `continuation`, up to the first closing bracket, which is added if it is missing."""
    continuation = continuation.lstrip() if cue.endswith("(") else continuation
    text = cue + _FORCED_ANSWER.findall(continuation)[0].rstrip(" .,:")
    return parse_output(sample, text + ")" * (text.count("(") > text.count(")"))).label


def _parse_trace(sample: Sample, generation: Generation) -> tuple[str | None, ChainOfThought | None]:
    """Return the output's label and its reasoning. An output without a label has neither."""
    label = parse_generation(parse_output, sample, generation).label
    if label is None:
        return None, None
    return label, ChainOfThought.from_generation(generation, lambda step: parse_output(sample, step).label == label)
