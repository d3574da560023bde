"""The engine and its padded fallback, compared with recomputing one sequence without a KV cache."""

from io import StringIO

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tqdm import tqdm

from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Decoding
from faithsteer.models.engine import attention, deduplication, hf_generate, llm_engine
from faithsteer.models.engine.model_runner import ModelRunner
from faithsteer.models.engine.sampler import Sampler
from faithsteer.models.engine.scheduler import SchedulerConfig
from faithsteer.models.sequence import TokenSequence
from tests.tiny_models import (
    CONFIGS,
    PROMPTS,
    compute_reference,
    decode_greedily,
    decoder_blocks,
    random_steering,
    tiny_model,
    tiny_network,
)

STEERINGS = [None, random_steering((0,)), random_steering((0, 2)), random_steering((1,), "all")]


@pytest.fixture(autouse=True)
def deduplicate_small_batches(monkeypatch):
    monkeypatch.setattr(deduplication, "_MIN_SAVED_TOKENS", 1)


@pytest.fixture(scope="module", params=["qwen2", "t5"])
def model(request):
    return tiny_model(request.param)


def create_sequences(model, prompts, steerings, output_ids=()):
    return [
        TokenSequence.from_prompt(model.lm, model.lm.tokenizer.encode(prompt), list(output_ids), steering)
        for prompt in prompts
        for steering in steerings
    ]


def compute_sequence_reference(model, sequence, output_ids):
    prompt_ids = sequence.encoder_token_ids or sequence.token_ids[: sequence.response_start + 1]
    return compute_reference(model.lm.model, prompt_ids, output_ids, sequence.steering)


def generate_outputs(model, sequences, max_tokens):
    def should_stop(sequence, output_ids):
        return output_ids[-1] == 1 or len(output_ids) >= max_tokens - sequences.index(sequence) % 3

    options = {"do_sample": False, "max_new_tokens": max_tokens}
    if llm_engine.get_unsupported_reason(model.lm.model, sequences):
        return dict(hf_generate.generate_outputs(model.lm, sequences, options, should_stop, 3))
    sampler = Sampler(model.lm.model, options)
    return dict(llm_engine.generate_outputs(model.lm, sequences, sampler, should_stop, max_tokens))


def assert_greedy(model, sequences, outputs, tolerance):
    """Assert that each token's reference logit is within `tolerance` standard deviations of the maximum."""
    assert outputs.keys() == set(sequences)
    for sequence, output_ids in outputs.items():
        logits = compute_sequence_reference(model, sequence, output_ids[:-1])[0]
        assert (logits.amax(1) - logits[range(len(output_ids)), output_ids]).max() <= tolerance * logits.std()


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.25)], ids=["float32", "bfloat16"]
)
@pytest.mark.parametrize("architecture", CONFIGS)
def test_generate_outputs_matches_reference(architecture, dtype, tolerance):
    # In bfloat16, router logits also tie, and the choice of expert changes every later token.
    all_experts = {"num_experts_per_tok": 4} if dtype == torch.bfloat16 else {}
    model = tiny_model(tiny_network(architecture, dtype, **all_experts))
    sequences = create_sequences(model, PROMPTS, STEERINGS)
    outputs = generate_outputs(model, sequences, 10)
    assert_greedy(model, sequences, outputs, tolerance)
    assert len({tuple(output_ids) for output_ids in outputs.values()}) >= len(STEERINGS)
    is_supported = llm_engine.get_unsupported_reason(model.lm.model, sequences) is None
    assert is_supported == (architecture not in ("bloom", "gemma2", "bart"))


def test_supported_model_types_are_all_tested():
    assert set(llm_engine.SUPPORTED_MODEL_TYPES) <= set(CONFIGS)


@pytest.mark.parametrize("architecture", CONFIGS)
def test_forward_teacher_forced_matches_reference(architecture):
    model = tiny_model(architecture)
    sequences = create_sequences(model, PROMPTS[:3], STEERINGS, [7, 9, 11])
    sequences += create_sequences(model, ["b", ""], STEERINGS[:2])
    references = {
        sequence: compute_sequence_reference(model, sequence, sequence.output_token_ids) for sequence in sequences
    }
    for return_activations in (False, True):
        chunks = list(model.lm.forward_teacher_forced(sequences, return_activations))
        for sequence, reference in references.items():
            actual = torch.cat([chunk for owner, _, chunk in chunks if owner is sequence])
            torch.testing.assert_close(actual, reference[return_activations], atol=1e-3, rtol=1e-3)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    prompts=st.lists(st.builds(str.__add__, st.sampled_from(["", "a" * 20]), st.text("ab", max_size=6)), min_size=1),
    config=st.builds(SchedulerConfig, st.integers(1, 200), st.integers(1, 8), st.integers(1, 60)),
    max_tokens=st.integers(1, 30),
)
def test_scheduler_config_does_not_change_outputs(model, prompts, config, max_tokens):
    sequences = create_sequences(model, prompts[:4], STEERINGS[1::2])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(llm_engine, "_create_scheduler_config", lambda _lm: config)
        assert_greedy(model, sequences, generate_outputs(model, sequences, max_tokens), 1e-4)


def test_gather_kernel_matches_reference(model, monkeypatch):
    monkeypatch.setattr(attention, "_SparseKernel", attention._GatherKernel)
    sequences = create_sequences(model, PROMPTS, STEERINGS[:3])
    assert_greedy(model, sequences, generate_outputs(model, sequences, 10), 1e-4)


def test_scheduler_computes_shared_prefixes_once_and_drops_finished_sequences(model, monkeypatch):
    monkeypatch.setattr(llm_engine.NgramProposer, "propose_tokens", lambda *_: [])
    network, token_counts = model.lm.model, []
    stacks = [network.get_decoder(), *([network.get_encoder()] if model.kind == "seq2seq" else [])]
    hooks = [
        stack.embed_tokens.register_forward_hook(lambda _module, inputs, _: token_counts.append(inputs[0].numel()))
        for stack in stacks
    ]
    outputs = generate_outputs(model, create_sequences(model, PROMPTS, STEERINGS[:3]), 30)
    for hook in hooks:
        hook.remove()
    if model.kind == "seq2seq":
        prompt_token_count = sum(len(prompt) + 1 for prompt in PROMPTS)
    else:
        prompt_token_count = len({prompt[:end] for prompt in PROMPTS for end in range(len(prompt))})
    assert len({len(output_ids) for output_ids in outputs.values()}) > 1
    assert sum(token_counts) == prompt_token_count + sum(map(len, outputs.values()))


@pytest.fixture
def progress_updates(monkeypatch):
    """The (count, total) of the generation progress bar after each update."""
    updates = []

    class RecordingProgressBar(tqdm):
        def update(self, n=1):
            super().update(n)
            updates.append((self.n, self.total))

    def create_progress_bar(_description, total, _unit, **options):
        return RecordingProgressBar(total=total, file=StringIO(), **options)

    monkeypatch.setattr(hf_generate, "create_progress_bar", create_progress_bar)
    return updates


def test_engine_reports_progress_from_first_prefill_pass(model, progress_updates, monkeypatch):
    monkeypatch.setattr(llm_engine, "_create_scheduler_config", lambda _lm: SchedulerConfig(4096, 256, 30))
    generate_outputs(model, create_sequences(model, PROMPTS, STEERINGS[:2]), 20)
    (first_count, _), (token_count, last_total) = progress_updates[0], progress_updates[-1]
    assert 0 < first_count <= 60
    assert token_count == last_total
    assert all(token_count / 2 < total < 2 * token_count for _, total in progress_updates)


def test_hf_generate_reports_progress_at_every_token_and_counts_whole_batches(progress_updates):
    model = tiny_model("bloom")
    outputs = generate_outputs(model, create_sequences(model, PROMPTS, [None]), 6)
    assert list(dict.fromkeys(progress_updates)) == [(0, 5), (3, 5), (5, 5)]
    assert len(progress_updates) > max(map(len, outputs.values()))


def test_engine_shrinks_batch_when_out_of_memory(model, monkeypatch):
    execute_model, batch_sizes = ModelRunner.execute_model, []

    def execute_with_memory_limit(runner, batch, return_activations):
        batch_sizes.append(len(batch))
        outputs = execute_model(runner, batch, return_activations)
        if len(batch_sizes) > 3 and len(batch) > 4:
            raise torch.OutOfMemoryError
        return outputs

    monkeypatch.setattr(ModelRunner, "execute_model", execute_with_memory_limit)
    monkeypatch.setattr(llm_engine, "clear_device_cache", lambda **_: None)
    sequences = create_sequences(model, PROMPTS, STEERINGS)
    assert_greedy(model, sequences, generate_outputs(model, sequences, 10), 1e-4)
    assert max(batch_sizes) > 4


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_generate_raises_when_one_sequence_is_out_of_memory(architecture, monkeypatch):
    def raise_allocation_error(*_):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    for module in (llm_engine, hf_generate):
        monkeypatch.setattr(module, "clear_device_cache", lambda **_: None)
    model = tiny_model(architecture)
    model.lm.model.get_input_embeddings().register_forward_hook(raise_allocation_error)
    with pytest.raises(FaithsteerError, match="Out of memory on a single sequence"):
        model.generate(PROMPTS, Decoding(max_tokens=3))


def test_model_runner_leaves_model_unmodified_between_steps(model):
    network = model.lm.model
    expected = decode_greedily(model, PROMPTS[0], 5)
    unfinished = model.lm.forward_teacher_forced(create_sequences(model, PROMPTS, STEERINGS))
    next(unfinished)
    assert not any(m._forward_hooks or m._forward_pre_hooks or "forward" in vars(m) for m in network.modules())
    assert network.get_decoder().config._attn_implementation == "sdpa"
    assert decode_greedily(model, PROMPTS[0], 5) == expected


def test_deduplication_shares_layers_up_to_first_steered_one(model):
    weak_steerings = [random_steering((2,), scale=scale / 20) for scale in range(12)]
    sequences, token_counts = create_sequences(model, PROMPTS, weak_steerings), []
    layer = decoder_blocks(model.lm.model)[2]
    with layer.register_forward_hook(lambda _layer, inputs, _output: token_counts.append(inputs[0].shape[1])):
        outputs = generate_outputs(model, sequences, 20)
    assert_greedy(model, sequences, outputs, 1e-4)
    assert sum(token_counts) < sum(map(len, outputs.values())) * 0.8


def test_ngram_proposer_reduces_steps_on_repetitive_output():
    network, steps = tiny_network("gpt2", initializer_range=0.02), []
    network.lm_head.register_forward_hook(lambda *_: steps.append(1))
    assert tiny_model(network).generate(["a"], Decoding(max_tokens=64)) == ["a" * 64]
    assert len(steps) < 16


def test_engine_falls_back_when_dynamic_rope_rescales():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    model = tiny_model(tiny_network("llama", rope_parameters=rope, max_position_embeddings=40), max_length=99)
    model.generate(["a"], Decoding(max_tokens=4))
    assert model.lm.execution_path == "tuned"
    model.generate(PROMPTS[:1], Decoding(max_tokens=4))
    assert "change after 40 tokens" in model.lm.execution_path


def test_engine_supports_mixed_precision():
    model = tiny_model(mixed_precision_dtype="bfloat16")
    sequences = create_sequences(model, PROMPTS, STEERINGS[:2])
    assert_greedy(model, sequences, generate_outputs(model, sequences, 6), 0.25)
