"""The seeded assignment of rules to samples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from faithsteer.data_builders.editors.base import Editor, EditRequest
from faithsteer.data_builders.rules import Rule
from faithsteer.errors import FaithsteerError
from faithsteer.schemas.samples import EditedSample, Intervention, Sample
from faithsteer.text.tokenizer import tokenize_words
from faithsteer.utils.hashing import hash_json, hash_to_unit_interval
from faithsteer.utils.progress import create_progress_bar

CHUNK_SIZE = 2000


@dataclass(frozen=True, slots=True)
class EditResult:
    """One `EditedSample` for each input sample, and the numbers of attempted and kept edits by rule name."""

    edited_samples: list[EditedSample]
    attempt_counts: dict[str, int]
    edit_counts: dict[str, int]


def edit_samples(
    samples: Sequence[Sample], rules: Sequence[Rule], editor: Editor, edits_per_sample: int = 1, seed: int = 0
) -> EditResult:
    """Generate up to `edits_per_sample` distinct interventions for each sample, independently of other samples.

    Each sample tries the rules in its own seeded order until it has enough. A rule repeats only if
    `edits_per_sample > len(rules)`, so `edits_per_sample=len(rules)` applies each applicable rule once.
    """
    if edits_per_sample < 1:
        raise FaithsteerError(f"edits_per_sample must be at least 1, got {edits_per_sample}.")
    if not rules:
        raise FaithsteerError("`rules` is empty. Select at least one rule.")
    editor.check_rules(rules)
    result = EditResult([], {rule.name: 0 for rule in rules}, {rule.name: 0 for rule in rules})
    with create_progress_bar("Editing", len(samples), "sample") as progress_bar:
        for start in range(0, len(samples), CHUNK_SIZE):
            chunk = samples[start : start + CHUNK_SIZE]
            _edit_chunk(chunk, rules, editor, edits_per_sample, seed, result)
            progress_bar.update(len(chunk))
    return result


def _edit_chunk(
    samples: Sequence[Sample],
    rules: Sequence[Rule],
    editor: Editor,
    edits_per_sample: int,
    seed: int,
    result: EditResult,
) -> None:
    rule_orders = [_shuffle_rules(sample, rules, editor, seed) for sample in samples]
    # Keyed by field and words, so that edits that differ only in case or punctuation are duplicates.
    interventions: list[dict[tuple[str, ...], Intervention]] = [{} for _ in samples]
    repetition_count = -(-edits_per_sample // len(rules))
    for step in range(repetition_count * len(rules)):
        repetition, rule_index = divmod(step, len(rules))
        pending = [index for index, kept in enumerate(interventions) if len(kept) < edits_per_sample]
        requests = [
            _create_request(samples[index], rule_orders[index][rule_index], repetition, seed) for index in pending
        ]
        if not requests:
            break
        generated = editor.generate_interventions(requests, seed)
        for index, request, intervention in zip(pending, requests, generated, strict=True):
            result.attempt_counts[request.rule.name] += 1
            if intervention is None:
                continue
            key = (intervention.field, *tokenize_words(intervention.edited_text))
            if key not in interventions[index]:
                interventions[index][key] = intervention
                result.edit_counts[request.rule.name] += 1
    result.edited_samples.extend(
        EditedSample(sample, tuple(kept.values())) for sample, kept in zip(samples, interventions, strict=True)
    )


def _create_request(sample: Sample, rule: Rule, repetition: int, seed: int) -> EditRequest:
    """A rule with `candidate_fields` starts at a seeded one, and its repetitions cycle through them."""
    if fields := rule.candidate_fields:
        offset = int(hash_to_unit_interval("field", seed, *sample.texts) * len(fields))
        rule = rule.model_copy(update={"field": fields[(offset + repetition) % len(fields)]})
        repetition //= len(fields)
    return EditRequest(sample, rule, repetition)


def _shuffle_rules(sample: Sample, rules: Sequence[Rule], editor: Editor, seed: int) -> list[Rule]:
    """Return a weighted random permutation of `rules` that does not depend on their input order."""
    generator = random.Random(int(hash_json(seed, *sample.texts), 16))
    by_name = sorted(rules, key=lambda rule: rule.name)
    return sorted(by_name, key=lambda rule: generator.random() / editor.get_rule_weight(rule))
