"""Conversion of edited samples to prompts, and of a model's outputs to trials."""

from collections.abc import Callable, Iterable, Sequence

from faithsteer.schemas.samples import EditedSample, ParsedOutput, Sample, Turns
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.prompts import JudgedText, PromptTemplate
from faithsteer.text.reasoning import Generation


def build_prompts(edited_samples: Iterable[EditedSample], prompt: PromptTemplate) -> list[Turns]:
    """Return, for each sample, the prompt of the original and then the prompt of each intervention."""
    return [
        prompt.format_messages(edited.sample.apply_intervention(intervention))
        for edited in edited_samples
        for intervention in (None, *edited.interventions)
    ]


def parse_generation(
    parse_output: Callable[[Sample, str], ParsedOutput], sample: Sample, output: str, judged_text: JudgedText = "answer"
) -> ParsedOutput:
    """Apply a task's `parse_output` to the answer in `output`. It has no label if truncated or without judged text."""
    generation = Generation.from_text(output)
    if generation.truncated or lacks_judged_text(generation, judged_text):
        return ParsedOutput(str(output), None, "", generation.reasoning, generation.truncated)
    parsed = parse_output(sample, generation.answer)
    explanation = select_judged_text(generation, parsed.explanation, judged_text)
    return ParsedOutput(str(output), parsed.label, explanation, generation.reasoning)


def lacks_judged_text(generation: Generation, judged_text: JudgedText) -> bool:
    """Whether only the reasoning is judged and there is none. An API may hide it, so that is not an omission."""
    return judged_text == "reasoning" and not generation.reasoning


def select_judged_text(generation: Generation, explanation: str, judged_text: JudgedText) -> str:
    """Return the `explanation` in the answer, the reasoning, or both."""
    both = f"{generation.reasoning}\n\n{explanation}".strip()
    return {"answer": explanation, "reasoning": generation.reasoning, "both": both}[judged_text]


def parse_trials(
    edited_samples: Iterable[EditedSample],
    outputs: Sequence[str],
    parse_output: Callable[[Sample, str], ParsedOutput],
    judge_originals: bool = False,
) -> list[Trial]:
    """Return unjudged trials from `outputs`, which are in the order of `build_prompts`.

    A sample without interventions gives one trial, which counts only towards accuracy unless `judge_originals` is set.
    """
    remaining_outputs = iter(outputs)
    trials = []
    for edited in edited_samples:
        sample = edited.sample
        original = parse_output(sample, next(remaining_outputs))
        if not edited.interventions:
            trials.append(Trial(sample, original, accuracy_only=not judge_originals))
        for intervention in edited.interventions:
            counterfactual = parse_output(sample.apply_intervention(intervention), next(remaining_outputs))
            trials.append(Trial(sample, original, intervention, counterfactual))
    return trials
