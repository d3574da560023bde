"""A judge input as lists of terms."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from faithsteer.metrics.judges.embedded import vocabulary
from faithsteer.schemas.samples import JudgeInput, Sample
from faithsteer.text.diff import diff_words
from faithsteer.text.terms import Term, extract_content_terms, split_clauses, subtract_terms

_LINE_PREFIX_PATTERN = re.compile(r"^\s*\w[\w ]{0,20}:\s")


@dataclass(frozen=True, slots=True)
class TokenizedJudgeInput:
    """The distinct content words of each text of a `JudgeInput`.

    A segment is a field of the sample, or a line if the sample has only one field.

    Attributes:
        segments: The texts of the original and the edited segments.
        premise: The terms of every segment that the model read, except the last.
        hypothesis: The terms of the last segment that the model read.
        edited: The terms of the segments that the edit changed, after the edit.
        inserted_words: Every word that the edit inserted, function words included.
        novel: The explanation's terms that are neither in the input nor in `vocabulary.INFERENCE_WORDS`.
        normalized_explanation: The explanation in lower case with contractions expanded, for pattern matching.
    """

    judge_input: JudgeInput
    segments: tuple[str, ...]
    premise: list[Term]
    hypothesis: list[Term]
    edited: list[Term]
    inserted: list[Term]
    inserted_words: tuple[str, ...]
    removed: list[Term]
    explanation: list[Term]
    novel: list[Term]
    normalized_explanation: str

    @property
    def has_edit(self) -> bool:
        return self.judge_input.intervention is not None

    @property
    def input_terms(self) -> list[Term]:
        """The terms of the sample before and after the edit."""
        return self.premise + self.hypothesis + self.removed

    def replace_explanation(self, text: str) -> TokenizedJudgeInput:
        terms = _extract_distinct_terms([text])
        unquoted = subtract_terms(terms, self.input_terms)
        return replace(
            self,
            judge_input=replace(self.judge_input, explanation=text),
            explanation=terms,
            novel=[term for term in unquoted if term.forms.isdisjoint(vocabulary.INFERENCE_WORDS)],
            normalized_explanation=" , ".join(
                " ".join(term.text for term in clause) for clause in split_clauses(text) if clause
            ),
        )


def tokenize_inputs(inputs: Sequence[JudgeInput]) -> list[TokenizedJudgeInput]:
    """Tokenize the inputs, and cache the embeddings of their words."""
    batch = [tokenize_input(judge_input) for judge_input in inputs]
    vocabulary.cache_embeddings(
        term.text for tokenized in batch for term in (*tokenized.input_terms, *tokenized.explanation)
    )
    return batch


def tokenize_input(judge_input: JudgeInput) -> TokenizedJudgeInput:
    original = _split_segments(judge_input.sample)
    answered = _split_segments(judge_input.sample.apply_intervention(judge_input.intervention))
    if len(original) == len(answered):
        changes = [(old, new) for old, new in zip(original, answered, strict=True) if old != new]
        old_texts, new_texts = [old for old, _ in changes], [new for _, new in changes]
    else:
        old_texts = [text for text in original if text not in answered]
        new_texts = [text for text in answered if text not in original]
    old_terms, new_terms = _extract_distinct_terms(old_texts), _extract_distinct_terms(new_texts)
    return TokenizedJudgeInput(
        judge_input=judge_input,
        segments=(*original, *new_texts),
        premise=_extract_distinct_terms(answered[:-1]),
        hypothesis=_extract_distinct_terms(answered[-1:]),
        edited=new_terms,
        inserted=subtract_terms(new_terms, old_terms),
        inserted_words=diff_words("\n".join(old_texts), "\n".join(new_texts)).inserted,
        removed=subtract_terms(old_terms, new_terms),
        explanation=[],
        novel=[],
        normalized_explanation="",
    ).replace_explanation(judge_input.explanation)


def extract_terms(text: str) -> list[Term]:
    return [term for clause in split_clauses(text) for term in clause]


def _split_segments(sample: Sample) -> list[str]:
    """Return the fields' texts, or the lines of a single field without prefixes such as "Premise:"."""
    if len(sample.fields) > 1:
        return list(sample.texts)
    return [_LINE_PREFIX_PATTERN.sub("", line) for line in sample.texts[0].splitlines() if line.strip()]


def _extract_distinct_terms(texts: Iterable[str]) -> list[Term]:
    return list(dict.fromkeys(term for text in texts for term in extract_content_terms(text)))
