"""e-SNLI samples and rules for tests, and a schema that has no NLI field."""

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.sources import SourceSpec
from faithsteer.tasks.esnli.source import ESNLI_DATA, ESNLI_EDITING

REVIEW_DATA = SourceSpec(("title", "review"), ("Good", "Bad"), group_field="product")


def create_pair(premise, hypothesis, gold_label=None, human_explanation=None):
    return ESNLI_DATA.create_sample({"premise": premise, "hypothesis": hypothesis}, gold_label, human_explanation)


def load_rules(selection=None):
    return EditPipeline(ESNLI_EDITING, EditOptions(rules=selection)).rules
