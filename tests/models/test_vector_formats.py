import gguf
import numpy as np
import pytest
import torch

from faithsteer.errors import FaithsteerError
from faithsteer.models.vectors import load_vector


@pytest.fixture
def load_content(tmp_path):
    def load_content(content, name="v.pt", layers=None):
        torch.save(content, tmp_path / name)
        return load_vector(tmp_path / name, layers)

    return load_content


def create_entry(coef=2.0, **changes):
    return {"steering_vector": torch.tensor([1.0, 2.0]), "steering_coefficient": coef, "action": "add", **changes}


def list_directions(vector):
    return {layer: direction.tolist() for layer, direction in vector.directions.items()}


def write_gguf(path, tensors, architecture="controlvector"):
    writer = gguf.GGUFWriter(path, architecture)
    for name, value in tensors.items():
        writer.add_tensor(name, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("hookpoint", ["layers.3", "h.3", "decoder.block.3", "language_model.layers.3"])
def test_lm_eval_file_sets_layers_and_coef(load_content, hookpoint):
    vector = load_content(
        {hookpoint: create_entry(bias=None, head_index=None, steering_vector=torch.tensor([[1.0, 2.0]]))}
    )
    assert list_directions(vector) == {3: [1, 2]}
    assert (vector.info.layers, vector.info.coef, vector.info.positions) == ((3,), 2, "all")


def test_lm_eval_file_with_distinct_coefs_scales_directions(load_content):
    vector = load_content({"layers.1": create_entry(2), "layers.0": create_entry(-3)})
    assert list_directions(vector) == {0: [-3, -6], 1: [2, 4]}
    assert vector.resolve_setting() == ((0, 1), 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"layers.1": create_entry(action="clamp")}, "action 'clamp'"),
        ({"layers.1": create_entry(head_index=0)}, "sets head_index"),
        ({"layers.1": create_entry(bias=torch.ones(2))}, "sets bias"),
        ({"layers.1.mlp": create_entry()}, "not a decoder block"),
        ({"encoder.block.1": create_entry()}, "not a decoder block"),
        ({"layers.1": create_entry(), "h.1": create_entry()}, "not a decoder block of its own"),
        ({"layers.1": create_entry(steering_vector=torch.ones(2, 2))}, "flat directions"),
        ({"layers.1": create_entry(float("nan"))}, "coefficient"),
        ({"weight": torch.ones(2)}, "no known layout"),
        (torch.ones(2, 2, 2), "no known layout"),
        (torch.ones(2), "Give `layer`"),
        (torch.tensor([[1.0, 1.0], [1.0, torch.nan]]), "non-finite"),
    ],
)
def test_torch_file_with_unsupported_content_is_rejected(load_content, content, message):
    with pytest.raises(FaithsteerError, match=f"v.pt.*{message}"):
        load_content(content)


def test_persona_matrix_skips_embedding_row(load_content):
    vector = load_content(torch.tensor([[9.0, 9.0], [0.0, 0.0], [1.0, 1.0]], dtype=torch.bfloat16))
    assert list_directions(vector) == {0: [0, 0], 1: [1, 1]}
    assert (vector.info.blocks, vector.info.layers) == (2, None)


def test_caa_layer_comes_from_argument_or_file_name(load_content):
    direction, name = torch.tensor([1.0, 2.0]), "vec_layer_13_Llama-2-7b-chat-hf.pt"
    assert list_directions(load_content(direction, layers=[4, 5])) == {4: [1, 2], 5: [1, 2]}
    assert load_content(direction, name).resolve_setting() == ((13,), 1)
    assert load_content(direction, name, layers=[0]).resolve_setting() == ((0,), 1)


def test_torch_file_does_not_execute_pickled_object(load_content, tmp_path):
    class FileCreator:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(FaithsteerError, match="could run code"):
        load_content(FileCreator())
    assert not (tmp_path / "made").exists()


def test_gguf_tensor_index_is_layer_index(tmp_path):
    tensors = {"direction.1": np.array([1, 2], np.float32), "direction.12": np.array([3, 4], np.float16)}
    vector = load_vector(write_gguf(tmp_path / "v.gguf", tensors))
    assert list_directions(vector) == {1: [1, 2], 12: [3, 4]}
    assert (vector.info.layers, vector.info.coef, vector.info.positions) == ((1, 12), 1, "all")


def test_gguf_model_file_is_rejected(tmp_path):
    with pytest.raises(FaithsteerError, match="not a control vector"):
        load_vector(write_gguf(tmp_path / "v.gguf", {"output.weight": np.ones(2, np.float32)}, "llama"))


@pytest.mark.parametrize("name", ["v.pt", "v.gguf"])
@pytest.mark.parametrize("end_offset", [0, 30, -200])
def test_load_vector_rejects_truncated_torch_and_gguf_files(tmp_path, name, end_offset):
    torch.save(torch.ones(3, 99), tmp_path / "v.pt")
    write_gguf(tmp_path / "v.gguf", {"direction.1": np.ones(99, np.float32)})
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:end_offset])
    with pytest.raises(FaithsteerError, match="damaged"):
        load_vector(tmp_path / name)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2"])
def test_numpy_file_holds_one_direction_for_given_layer(tmp_path, dtype):
    np.save(path := tmp_path / "direction.npy", np.array([1.5, -2], dtype))
    vector = load_vector(path, [3])
    assert (list_directions(vector), vector.info.method) == ({3: [1.5, -2]}, None)
    with pytest.raises(FaithsteerError, match="Give `layer`"):
        load_vector(path)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 2)), r"shape \[3, 2\]"),
        (np.array(["a", "b"]), "one real direction"),
        (np.array([{}]), "allow_pickle"),
    ],
)
def test_numpy_file_with_matrix_text_or_objects_is_refused(tmp_path, array, message):
    np.save(path := tmp_path / "direction.npy", array)
    with pytest.raises(FaithsteerError, match=message):
        load_vector(path, [0])
