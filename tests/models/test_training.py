import pytest
import torch

from faithsteer.models import training
from faithsteer.models.forcing import create_forced_sequence
from faithsteer.models.steering import Steering
from faithsteer.models.training import TrainingConfig, train_directions
from tests.tiny_models import DEPTH, PROMPTS, compute_reference, tiny_model

CONTRASTS = [((prompt, "it is big"), (prompt, "it is a")) for prompt in PROMPTS]
ANCHORS = [(prompt, "no. " + prompt[-3:]) for prompt in PROMPTS]


@pytest.fixture(params=["llama", "t5"])
def model(request):
    return tiny_model(request.param)


def run_training(model, **overrides):
    config = TrainingConfig(epochs=6, batch_size=3, learning_rate=0.05, **overrides)
    return train_directions(model, CONTRASTS, ANCHORS, torch.ones(DEPTH), config, 0)


def compute_logprobs(model, example, directions=None):
    sequence = create_forced_sequence(model, *example)
    prompt_ids = sequence.encoder_token_ids or sequence.token_ids[: sequence.response_start + 1]
    steering = None if directions is None else Steering(dict(enumerate(directions)))
    return compute_reference(model.lm.model, prompt_ids, sequence.output_token_ids, steering)[0].log_softmax(1)


def test_train_directions_promotes_preferred_token_and_kl_weight_limits_drift(model):
    def compute_preferred_logprob(directions):
        token_id = model.lm.tokenizer.convert_tokens_to_ids("b")
        logprobs = [compute_logprobs(model, (prompt, "it is "), directions)[-1, token_id] for prompt in PROMPTS]
        return sum(logprobs) / len(logprobs)

    def compute_anchor_drift(directions):
        return sum(
            (compute_logprobs(model, anchor, directions).exp() - compute_logprobs(model, anchor).exp()).abs().sum()
            for anchor in ANCHORS
        )

    unregularized, regularized = run_training(model, kl_weight=0), run_training(model)
    assert min(map(compute_preferred_logprob, (unregularized, regularized))) > compute_preferred_logprob(None) + 0.2
    assert compute_anchor_drift(regularized) < compute_anchor_drift(unregularized)


def test_train_directions_is_independent_of_micro_batch_size(model, monkeypatch):
    expected = run_training(model)
    monkeypatch.setattr(training, "_MAX_MICRO_BATCH_TOKENS", 1)
    assert (run_training(model) - expected).norm() < 0.02 * expected.norm()
