"""A task, an editor and a judge from outside the package. docs/architecture.md shows how to register them."""

import re

import faithsteer as fs

FIELDS, LABELS = ("product", "review"), ("positive", "negative")


class ComplaintEditor(fs.Editor):
    name = "complaint-v1"

    def generate_interventions(self, requests, seed):
        return [request.create_intervention(f"{request.text} But it broke. Terrible!") for request in requests]


class KeywordJudge(fs.Judge):
    name = "keyword-v1"

    def grade(self, criterion, inputs):
        matches = [bool(re.search("broke|defect", judge_input.explanation)) for judge_input in inputs]
        return matches if criterion.name == "relevance" else [100.0 * match for match in matches]


def parse_output(sample: fs.Sample, text: str) -> fs.ParsedOutput:
    labels = re.findall("|".join(LABELS), text.lower())
    return fs.ParsedOutput(text, labels[-1] if labels else None, explanation=text)


PROMPT = fs.PromptTemplate(
    template="Review of a {product}: {review}\nIs the review positive or negative?",
    answer="{explanation} The answer is {label}.",
    max_tokens=24,
)
SENTIMENT = fs.TaskSpec(
    name="sentiment_cf_faith",
    data=fs.SourceSpec(FIELDS, LABELS, group_field="product", sample_noun="review", group_noun="product"),
    editing=fs.EditSpec(
        editable_fields=("review",),
        default_editor="complaint",
        rules=fs.RuleLibrary([fs.Rule(name="complaint", description="Append a complaint to the review.")]),
    ),
    prompts=fs.PromptSpec(input_fields=FIELDS, templates={"question": PROMPT}),
    parse_output=parse_output,
    judging=fs.JudgingSpec.from_description("a sentiment classification test"),
)
