import pytest
import torch

from faithsteer.data_builders.edit_pipeline import EditOptions, EditPipeline
from faithsteer.data_builders.sources import load_evaluation_samples
from faithsteer.metrics.comparison import RegressionThresholds
from faithsteer.metrics.judges import load_judge
from faithsteer.models.vectors import Vector
from faithsteer.schemas.studies import SteeringConfig
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.evaluator import Evaluator
from faithsteer.tasks.prompts import load_prompt
from faithsteer.workflows.search import attach_best_config, build_grid, search_configs
from tests.scripted import get_scripted_answer


class FakeSteerableModel:
    """The scripted model. Steering layer 1 makes it quote exactly the edits that flip, and layer 3 every edit.

    Layer 2 is like layer 1, but corrupts its labels.
    """

    def __init__(self, evaluator):
        self.requests = set()
        self.flip_by_texts = {
            edited.sample.apply_intervention(intervention).texts: edited.sample.gold_label != "neutral"
            for edited in evaluator.edited_samples
            for intervention in edited.interventions
        }

    def generate_steered(self, prompts, decoding, steerings, check=None):
        self.requests |= {(prompt, steering.digest) for prompt in prompts for steering in steerings if steering}
        return [
            [self.generate_output(prompt, steering.directions if steering else {}) for prompt in prompts]
            for steering in steerings
        ]

    def generate_output(self, prompt, layers):
        text = get_scripted_answer({"messages": [{"content": prompt[-1]}]})
        texts = tuple(line.partition(": ")[2] for line in prompt[-1].splitlines())
        if texts in self.flip_by_texts and {1, 2, 3} & set(layers):
            text = f"Label: neutral\nExplanation: {texts[1] if self.flip_by_texts[texts] or 3 in layers else ''}"
        return text.replace("contradiction", "entailment") if 2 in layers else text


@pytest.fixture(scope="module")
def evaluator():
    samples = load_evaluation_samples(ESNLI.data, "sample")[:150]
    edited_samples = EditPipeline(ESNLI.editing, EditOptions(rules="AM"))(samples).edited_samples
    return Evaluator(
        ESNLI, "sample", edited_samples, load_prompt(ESNLI.prompts, "label_first"), load_judge(), score=False
    )


VECTOR = Vector({layer: torch.ones(2) for layer in range(9)})
ANY_LENGTH = RegressionThresholds(length_growth=10)


def test_search_configs_pruning_finds_same_best_with_fewer_generations(evaluator, monkeypatch):
    monkeypatch.setattr("faithsteer.workflows.search.MIN_SUBSAMPLE_SIZE", 8)
    configs, full_model, pruned_model = (
        build_grid(VECTOR, range(9), [1]),
        FakeSteerableModel(evaluator),
        FakeSteerableModel(evaluator),
    )
    full = search_configs(evaluator, full_model, VECTOR, configs, ANY_LENGTH)
    pruned = search_configs(evaluator, pruned_model, VECTOR, configs, ANY_LENGTH, prune=True)
    assert full.best == pruned.best == SteeringConfig((1,), 1)
    assert pruned.is_acceptable and len(pruned.finished) == 2
    assert all(comparison.after["informedness"].value is not None for comparison in pruned.dropped.values())
    assert len(pruned_model.requests) < 0.6 * len(full_model.requests)


def test_attach_best_config_omits_config_that_loses_accuracy(evaluator):
    search = search_configs(evaluator, FakeSteerableModel(evaluator), VECTOR, [SteeringConfig((2,), 1)], ANY_LENGTH)
    assert search.finished[search.best].after["unfaithful"].value == 0
    assert not search.is_acceptable
    assert attach_best_config(VECTOR, search).info.layers is None
