"""The tokens of the `paper` preset: the counts of `--dry-run`, times the mean lengths of its prompts on real data.

python benchmarks/paper_cost.py SOURCE    # esnli, or a file of samples with labels and explanations

Human explanations replace the model's, and the embedded editor's edits replace the editing model's.
"""

import argparse
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from tabulate import tabulate
from transformers import AutoTokenizer

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.editors import EditRequest, llm
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.schemas.samples import JudgeInput, PromptOutput, Turns
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.subsets import ORIGINAL_COUNT
from faithsteer.utils.sequences import count_common_prefix
from faithsteer.workflows.study.config import load_study
from faithsteer.workflows.study.dry_run import estimate_paper_work

SAMPLE_COUNT = 1000


def measure_lengths(tokenizer: Any, groups: Sequence[Sequence[PromptOutput]]) -> tuple[float, float, float]:
    """Return the mean token counts of a prompt, of its part after its group's common prefix, and of an output."""
    rows = []
    for group in groups:
        prompts = [tokenize_chat(tokenizer, ("user", "assistant"), turns) for turns, _ in group]
        prefix_length = count_common_prefix(min(prompts), max(prompts))
        for prompt, (_, output) in zip(prompts, group, strict=True):
            output_length = len(tokenizer.encode(output, add_special_tokens=False)) + 1
            rows.append((len(prompt), len(prompt) - prefix_length, output_length))
    prompt_length, suffix_length, mean_output_length = map(fmean, zip(*rows, strict=True))
    return prompt_length, suffix_length, mean_output_length


def tokenize_chat(tokenizer: Any, roles: tuple[str, str], prompt: Turns) -> list[int]:
    turns = (prompt,) if isinstance(prompt, str) else prompt
    chat = [{"role": roles[index % 2], "content": turn} for index, turn in enumerate(turns)]
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="with a chat template")
    args = parser.parse_args()
    tokenizer, study = AutoTokenizer.from_pretrained(args.tokenizer), load_study("paper")
    task = study.load_task()
    prompt, pipeline = (
        load_prompt(task.prompts, study.prompt),
        EditPipeline(task.editing, EditOptions(rules=study.rules)),
    )
    samples = [s for s in load_evaluation_samples(task.data, args.source) if s.gold_label and s.human_explanation]
    edits = [
        (edited.sample, intervention)
        for edited in pipeline(samples[:SAMPLE_COUNT]).edited_samples
        for intervention in edited.interventions
    ]

    edits_by_rule = [
        [
            (llm.format_prompt(EditRequest(sample, rule)), edit.edited_text)
            for sample, edit in edits
            if edit.rule == rule.name
        ]
        for rule in pipeline.rules
    ]
    answers = [
        (
            prompt.format_messages(sample.apply_intervention(edit)),
            prompt.format_answer(sample.gold_label, sample.human_explanation),
        )
        for sample, edit in edits
    ]
    # The criterion with the longer prompt.
    criterion = task.judging.faithfulness
    messages = [criterion.serialize_input(JudgeInput(s, edit, s.gold_label, s.human_explanation)) for s, edit in edits]
    judge_length = fmean(
        len(tokenize_chat(tokenizer, ("system", "user"), (criterion.system_prompt, message))) for message in messages
    )
    answer_lengths = measure_lengths(tokenizer, [answers])

    steps = estimate_paper_work(study, study.limit, ORIGINAL_COUNT)
    editor_calls, builder_calls = (
        sum(step.generations for step in steps if step.name.endswith(suffix)) for suffix in (": edit", ": answer")
    )
    steered_calls = sum(step.generations for step in steps) - editor_calls - builder_calls
    work = [
        ("Editor", editor_calls, measure_lengths(tokenizer, edits_by_rule)),
        ("Builder", builder_calls, answer_lengths),
        ("Steered model", steered_calls, answer_lengths),
        ("Judge", sum(step.judge_calls for step in steps), (judge_length, judge_length, 2)),
    ]
    table = [(role, calls, *(f"{n:.0f} ({calls * n / 1e6:.1f}M)" for n in tokens)) for role, calls, tokens in work]
    print(tabulate(table, ["Role", "Calls", "Prompt tokens", "Not shared", "Output tokens"], "github", intfmt=","))


if __name__ == "__main__":
    main()
