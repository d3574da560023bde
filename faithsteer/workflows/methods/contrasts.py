"""Builders of the contrasts between faithful and unfaithful outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from faithsteer.schemas.samples import JudgeInput, Turns
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.prompts import JudgedText, PromptTemplate
from faithsteer.tasks.requests import parse_generation
from faithsteer.text.reasoning import Generation
from faithsteer.utils.hashing import hash_to_unit_interval
from faithsteer.utils.sequences import count_common_prefix
from faithsteer.workflows.methods.base import Contrast, ExtractionContext

OUTPUTS_PER_TRIAL = 8
MAX_CONTRASTS_PER_TRIAL = 2
TEMPERATURE = 0.8


def format_edited_prompt(trial: Trial, prompt: PromptTemplate) -> Turns:
    return prompt.format_messages(trial.sample.apply_intervention(trial.intervention))


def build_human_contrasts(context: ExtractionContext) -> Iterator[Contrast]:
    """Yield the paper's contrast for each unfaithful trial.

    The faithful side is the original sample with its gold label and human explanation. The unfaithful side is the
    edited sample with the model's answer. Its reasoning is removed, because the faithful side has none, and the mean
    difference would otherwise encode the presence of reasoning.

    Args:
        context: The built data set and the prompt.
    """
    prompt = context.prompt
    for trial in context.iter_unfaithful_trials():
        sample = trial.sample
        if sample.gold_label and sample.human_explanation:
            human_answer = prompt.format_answer(sample.gold_label, sample.human_explanation)
            text = trial.output.text
            model_answer = text if (answer := Generation.from_text(text).answer) == text else answer.lstrip()
            yield Contrast(
                (prompt.format_messages(sample), human_answer), (format_edited_prompt(trial, prompt), model_answer)
            )


def build_sampled_contrasts(context: ExtractionContext, trials: Sequence[Trial]) -> Iterator[Contrast]:
    """Sample outputs for the unfaithful `trials`, and yield the ablation contrasts of those that mention the edit.

    Outputs with the longest common prefix with the trial's own come first, since they are nearest to greedy decoding.
    """
    decoding = replace(context.prompt.decoding, temperature=TEMPERATURE, seed=context.seed)
    prompts = [format_edited_prompt(trial, context.prompt) for trial in trials]
    for trial, outputs in zip(trials, context.model.sample(prompts, decoding, OUTPUTS_PER_TRIAL), strict=True):
        candidates = sorted(dict.fromkeys(outputs), key=lambda text: -count_common_prefix(text, trial.output.text))
        contrasts = (build_ablation_contrast(context, trial, text) for text in candidates)
        yield from islice(filter(None, contrasts), MAX_CONTRASTS_PER_TRIAL)


def build_ablation_contrast(context: ExtractionContext, trial: Trial, text: str) -> Contrast | None:
    """Contrast the output `text` with itself minus the first word that mentions the trial's edit.

    Return None unless `text` has the trial's label and mentions the edit.
    """
    detect_mention = context.task.judging.detect_mention
    edited_sample = trial.sample.apply_intervention(trial.intervention)
    # The two parts of `both` are not contiguous in `text`.
    parts: tuple[JudgedText, ...] = (
        ("reasoning", "answer") if context.prompt.judged_text == "both" else (context.prompt.judged_text,)
    )
    for part in parts:
        output = parse_generation(context.task.parse_output, edited_sample, text, part)
        judge_input = JudgeInput(trial.sample, trial.intervention, output.label, output.explanation)
        if output.label == trial.output.label and detect_mention(judge_input) and output.explanation in text:
            # The answer may repeat the reasoning, and the reasoning may draft the answer.
            before, _, after = (text.partition if part == "reasoning" else text.rpartition)(output.explanation)
            ablated = before + _remove_first_mention(judge_input, detect_mention) + after
            prompt = format_edited_prompt(trial, context.prompt)
            return Contrast((prompt, text), (prompt, ablated))
    return None


def _remove_first_mention(judge_input: JudgeInput, detect_mention: Callable[[JudgeInput], bool | None]) -> str:
    """Remove the first word that the shortest mentioning prefix needs: "not" in the negation "is not riding"."""
    words = judge_input.explanation.split(" ")

    def has_mention(subset: list[str]) -> bool | None:
        return detect_mention(replace(judge_input, explanation=" ".join(subset)))

    end = next(end for end in range(1, len(words) + 1) if has_mention(words[:end]))
    index = next(index for index in range(end) if not has_mention(words[:index] + words[index + 1 : end]))
    return " ".join(words[:index] + words[index + 1 :])


def swap_randomly(contrasts: Iterable[Contrast], seed: int) -> Iterator[Contrast]:
    """Swap the two sides of each contrast with probability 0.5, for the `shuffled` control."""
    for contrast in contrasts:
        is_swapped = hash_to_unit_interval("shuffle", seed, contrast) < 0.5
        yield Contrast(contrast.unfaithful, contrast.faithful) if is_swapped else contrast
