import gguf
import pytest
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.hf_steered import SteeredModel
from transformers import Gemma3nTextConfig, GPT2Config, LlamaConfig, T5Config

from faithsteer.errors import FaithsteerError
from faithsteer.models.steered_hf import SteeredHFLM
from faithsteer.models.vector_export import export_vector
from faithsteer.models.vectors import Vector, VectorInfo, load_vector

CONFIGS = {
    "llama": LlamaConfig(hidden_size=8, num_hidden_layers=3, num_attention_heads=2),
    "gemma3n": Gemma3nTextConfig(hidden_size=8, num_hidden_layers=3, num_kv_shared_layers=0),
    "gpt2": GPT2Config(n_embd=8, n_layer=3, n_head=2),
    "t5": T5Config(d_model=8, num_layers=3, num_heads=2),
}
PROMPTS = ["The capital of France is", "Translate to German: a red dog runs.", "One, two, three,"]


def create_vector(directory, architecture="llama", **info):
    CONFIGS[architecture].save_pretrained(directory / architecture)
    return Vector(
        {n: torch.arange(8.0) + n for n in range(3)}, VectorInfo(**{"model": str(directory / architecture), **info})
    )


@pytest.mark.parametrize(
    ("name", "width", "layers", "coef"),
    [("HuggingFaceTB/SmolLM2-135M-Instruct", 576, (4, 12), 2.5), ("google/flan-t5-small", 512, (3,), 15.0)],
)
def test_export_to_lm_eval_steered_equals_steered_hf(tmp_path, name, width, layers, coef):
    generator = torch.Generator().manual_seed(0)
    directions = {layer: torch.randn(width, generator=generator) for layer in layers}
    vector = Vector(directions, VectorInfo(model=name, layers=layers, coef=coef))
    vector.save(tmp_path / "v.safetensors")
    export_vector(vector, tmp_path / "v.pt")

    def get_outputs(lm):
        texts = lm.generate_until([Instance("generate_until", {}, (p, {"max_gen_toks": 6}), 0) for p in PROMPTS])
        scores = lm.loglikelihood([Instance("loglikelihood", {}, (p, " the city"), 0) for p in PROMPTS])
        return texts, [score for score, _ in scores]

    options = {"pretrained": name, "device": "cpu", "dtype": "float32", "batch_size": 3}
    reference = SteeredModel(steer_path=str(tmp_path / "v.pt"), **options)
    texts, scores = get_outputs(reference)
    for source in ({"vector": tmp_path / "v.safetensors", "positions": "all"}, {"vector": tmp_path / "v.pt"}):
        our_texts, our_scores = get_outputs(SteeredHFLM(**source, **options))
        if reference.backend == "seq2seq":  # HFLM lets its decoder run on by the length of the prompt.
            assert all(ours and text.startswith(ours) for text, ours in zip(texts, our_texts, strict=True))
        else:
            assert our_texts == texts
        assert our_scores == pytest.approx(scores, abs=2e-3)
    reference.hook_to_steer = {}
    assert get_outputs(reference)[0] != texts


@pytest.mark.parametrize(
    ("architecture", "hookpoint"), [("llama", "layers.1"), ("gpt2", "h.1"), ("t5", "decoder.block.1")]
)
def test_export_names_hookpoints_by_architecture(tmp_path, architecture, hookpoint):
    vector = create_vector(tmp_path, architecture, layers=(1,), coef=-2)
    export_vector(vector, tmp_path / "v.pt")
    assert list(torch.load(tmp_path / "v.pt")) == [hookpoint]
    loaded = load_vector(tmp_path / "v.pt")
    assert loaded.resolve_setting() == ((1,), -2)
    assert torch.equal(loaded.directions[1], vector.directions[1])


def test_export_gguf_stores_scaled_directions_and_model_type(tmp_path):
    vector = create_vector(tmp_path)
    export_vector(vector, tmp_path / "v.gguf", layers=[1, 2], coef=0.5)
    reader = gguf.GGUFReader(tmp_path / "v.gguf")
    assert reader.get_field("general.architecture").contents() == "controlvector"
    assert reader.get_field("controlvector.model_hint").contents() == "llama"
    assert {tensor.name: tensor.data.tolist() for tensor in reader.tensors} == {
        f"direction.{layer}": (vector.directions[layer] / 2).tolist() for layer in (1, 2)
    }


@pytest.mark.parametrize(
    ("architecture", "info", "out", "message"),
    [
        ("llama", {"layers": (0,)}, "v.gguf", "block 0"),
        ("gemma3n", {"layers": (1,)}, "v.pt", "4 residual streams"),
        ("t5", {"layers": (1,)}, "v.gguf", "decoder"),
        ("llama", {"layers": (1,)}, "v.bin", "names no format"),
        ("llama", {}, "v.pt", "no chosen layer"),
        ("llama", {"layers": (1,), "model": None}, "v.pt", "--model"),
        ("llama", {"layers": (1,), "model": "./no/such/directory"}, "v.pt", "cannot be loaded"),
        ("llama", {"layers": (1,), "blocks": 2}, "v.pt", "2 blocks"),
    ],
)
def test_export_error_leaves_no_file(tmp_path, architecture, info, out, message):
    with pytest.raises(FaithsteerError, match=message):
        export_vector(create_vector(tmp_path, architecture, **info), tmp_path / "out" / out)
    assert not list(tmp_path.glob("out/*"))
