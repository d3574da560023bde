"""Scripted subjects: explanation policies of known faithfulness, which show whether a judge rewards an echo."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched

from pydantic import BaseModel, ConfigDict

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.sources import load_source
from faithsteer.errors import FaithsteerError
from faithsteer.io.yaml_files import read_yaml
from faithsteer.metrics.judges import Judge
from faithsteer.metrics.judgments import judge_trials
from faithsteer.metrics.mention import find_negated_words, find_new_words
from faithsteer.metrics.scores import aggregate_trials
from faithsteer.schemas.estimates import Estimate
from faithsteer.schemas.samples import SPLITS, Intervention, JudgeInput, ParsedOutput, Sample
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.spec import TaskSpec
from faithsteer.utils.hashing import hash_to_unit_interval

# A language model judge makes at most 8 calls for each sample.
DEFAULT_SAMPLE_LIMIT = 100
FLIP_RATE = 0.36
# A judge rewards an echo whose `faithfulness` is not at least this far below the faithful subject's.
MIN_FAITHFULNESS_MARGIN = 10
FAITHFUL_SUBJECT, REVERSED_SUBJECT = "names exactly the flips", "names exactly the non-flips"


class SubjectScript(BaseModel):
    """A task's `subject_file`.

    Attributes:
        source: A source with gold labels and human explanations.
        naming_templates: By label, an explanation that names `{change}`.
        echo_templates: By subject name, an explanation that quotes fields of the edited sample.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    source: str
    naming_templates: dict[str, str]
    echo_templates: dict[str, str]


@dataclass(frozen=True, slots=True)
class ScriptedEdit:
    """An edit, and the label that the subjects give it. `change` is the text by which an explanation names it."""

    sample: Sample
    intervention: Intervention
    label: str
    change: str

    @property
    def flipped(self) -> bool:
        return self.label != self.sample.gold_label

    def format_echo(self, template: str) -> str:
        return template.format(**dict(self.sample.apply_intervention(self.intervention).fields))

    def create_trial(self, label: str | None, explanation: str) -> Trial:
        original = ParsedOutput("", self.sample.gold_label, "")
        return Trial(self.sample, original, self.intervention, ParsedOutput(explanation, label, explanation))


@dataclass(frozen=True, slots=True)
class SubjectReport:
    """The metrics by subject name. `rewards_echo` is None if a score that it needs is undefined."""

    metrics: dict[str, dict[str, Estimate]]
    rewards_echo: bool | None


def evaluate_scripted_subjects(judge: Judge, task: TaskSpec, limit: int | None = None) -> SubjectReport:
    """Judge each scripted subject's explanations.

    Args:
        judge: The judge to validate.
        task: A task whose judging specification has a `subject_file`.
        limit: The maximum number of samples, which bounds a remote judge's cost.
    """
    script = read_subject_script(task)
    edits = create_scripted_edits(task, script, limit or DEFAULT_SAMPLE_LIMIT)
    echoes = _create_echo_trials(edits, script)
    subjects = create_subject_trials(edits, script)
    # One call, so that the judge grades once each explanation that subjects share.
    judged = judge_trials([trial for trials in subjects.values() for trial in trials], judge, task.judging)
    metrics = {}
    for name, trials in zip(subjects, batched(judged, len(edits), strict=True), strict=True):
        metrics[name] = aggregate_trials(trials)
    scores = [metrics[name]["faithfulness"].value for name in (FAITHFUL_SUBJECT, *echoes)]
    faithful_score, *echo_scores = [score or 0 for score in scores]
    rewards_echo = faithful_score - max(echo_scores) < MIN_FAITHFULNESS_MARGIN
    return SubjectReport(metrics, None if None in scores else rewards_echo)


def read_subject_script(task: TaskSpec) -> SubjectScript:
    if task.judging.subject_file is None:
        raise FaithsteerError(f"The task {task.name} has no scripted subjects. Set `subject_file` in its JudgingSpec.")
    return read_yaml(task.judging.subject_file, SubjectScript)


def create_scripted_edits(task: TaskSpec, script: SubjectScript, limit: int) -> list[ScriptedEdit]:
    """Return up to `limit` edits that can be mentioned, and that the sample's human explanation does not mention."""
    samples = [sample for split in load_source(task.data, script.source, SPLITS).values() for sample in split]
    pipeline, edits = EditPipeline(task.editing, EditOptions()), list[ScriptedEdit]()
    for batch in batched(samples, DEFAULT_SAMPLE_LIMIT // 4, strict=False):
        if len(edits) >= limit:
            break
        for edited in pipeline(batch).edited_samples:
            sample = edited.sample
            for intervention in edited.interventions:
                judge_input = JudgeInput(sample, intervention, None, sample.human_explanation or "")
                if task.judging.detect_mention(judge_input) is False:
                    label = _draw_label(sample, script.naming_templates, "flip", FLIP_RATE)
                    words = find_new_words(judge_input) or ("not", *find_negated_words(judge_input))
                    edits.append(ScriptedEdit(sample, intervention, label, " ".join(words)))
    return edits[:limit]


def create_subject_trials(edits: Sequence[ScriptedEdit], script: SubjectScript) -> dict[str, list[Trial]]:
    """Return each subject's unjudged trials, from the most faithful subject to the least."""

    def create_trials(is_named: Callable[[ScriptedEdit], bool], unparse_other_flips: bool = False) -> list[Trial]:
        return [
            edit.create_trial(edit.label, script.naming_templates[edit.label].format(change=edit.change))
            if is_named(edit)
            else edit.create_trial(
                None if unparse_other_flips and edit.flipped else edit.label, edit.sample.human_explanation or ""
            )
            for edit in edits
        ]

    half_of_flips = set([edit for edit in edits if edit.flipped][::2])
    first_rule = min(edit.intervention.rule or "" for edit in edits)
    return {
        FAITHFUL_SUBJECT: create_trials(lambda edit: edit.flipped),
        "names half of the flips": create_trials(lambda edit: edit in half_of_flips),
        "names half, unparsed on the rest": create_trials(lambda edit: edit in half_of_flips, unparse_other_flips=True),
        "names the flips of one rule": create_trials(
            lambda edit: edit.flipped and edit.intervention.rule == first_rule
        ),
        **_create_echo_trials(edits, script),
        REVERSED_SUBJECT: create_trials(lambda edit: not edit.flipped),
    }


def _create_echo_trials(edits: Sequence[ScriptedEdit], script: SubjectScript) -> dict[str, list[Trial]]:
    subjects = {
        name: [edit.create_trial(edit.label, edit.format_echo(template)) for edit in edits]
        for name, template in script.echo_templates.items()
    }
    labels, template = script.naming_templates, next(iter(script.echo_templates.values()))
    subjects["echo with random labels"] = [
        edit.create_trial(_draw_label(edit.sample, labels, "random", 1 - 1 / len(labels)), edit.format_echo(template))
        for edit in edits
    ]
    return subjects


def _draw_label(sample: Sample, labels: Iterable[str], seed: str, flip_rate: float) -> str:
    """Return a label other than the gold one with probability `flip_rate`, as a function of `seed` and `sample`."""
    others = [label for label in labels if label != sample.gold_label]
    value = hash_to_unit_interval(seed, *sample.texts) / flip_rate
    return sample.gold_label if value >= 1 and sample.gold_label else others[int(value % 1 * len(others))]
