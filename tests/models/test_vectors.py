import errno
import json
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from faithsteer.errors import FaithsteerError
from faithsteer.models import vectors
from faithsteer.models.vectors import Vector, VectorInfo, load_vector

INFO = VectorInfo(model="a/b", method="caa", data="stage1", layers=(2,), coef=-0.5, positions="all", details={"n": 3})


def create_vector():
    return Vector({layer: torch.arange(4.0) + layer for layer in (0, 2, 10)}, INFO)


@given(st.dictionaries(st.integers(0, 99), st.lists(st.floats(-9, 9, width=32), min_size=3, max_size=3), min_size=1))
def test_save_round_trips_directions(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "any.safetensors"
    vector = Vector({layer: torch.tensor(direction) for layer, direction in values.items()})
    vector.save(path)
    loaded = load_vector(path)
    assert {layer: direction.tolist() for layer, direction in loaded.directions.items()} == values
    assert loaded.digest == vector.digest


def test_save_round_trips_info_with_reproducible_bytes(tmp_path):
    create_vector().save(tmp_path / "new" / "a.safetensors")
    loaded = load_vector(tmp_path / "new" / "a.safetensors")
    loaded.save(tmp_path / "b.safetensors")
    assert loaded.info == INFO
    assert (tmp_path / "b.safetensors").read_bytes() == (tmp_path / "new" / "a.safetensors").read_bytes()


def test_vector_copies_directions_as_float32():
    matrix = torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True)
    assert {(d.dtype, d.requires_grad) for d in Vector(dict(enumerate(matrix))).directions.values()} == {
        (torch.float32, False)
    }
    direction = torch.ones(3)
    vector = Vector({0: direction})
    direction += 1
    assert vector.directions[0].tolist() == [1, 1, 1]


def test_digest_covers_directions_but_not_info():
    one = torch.ones(3)
    assert len({Vector(d).digest for d in ({0: one}, {1: one}, {0: one * 2}, {0: one, 1: one})}) == 4
    assert create_vector().with_info(layers=[10], coef=3).digest == create_vector().digest


def test_resolve_setting_prefers_arguments_to_info():
    assert create_vector().resolve_setting() == ((2,), -0.5)
    assert create_vector().resolve_setting([10, 0], 0) == ((0, 10), 0)
    assert Vector({5: torch.ones(2)}).resolve_setting() == ((5,), 1)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Vector({}), "flat directions"),
        (lambda: Vector({0: torch.ones(2), 1: torch.ones(3)}), "one width"),
        (lambda: Vector({0: torch.ones(2, 2)}), "flat directions"),
        (lambda: Vector({-1: torch.ones(2)}), "start at 0"),
        (lambda: Vector({3: torch.tensor([1, torch.inf])}), r"non-finite values at layers \[3\]"),
        (lambda: create_vector().with_info(layers=[1]), "no layer 1"),
        (lambda: create_vector().with_info(layers=None).resolve_setting(), "no chosen layer"),
        (lambda: create_vector().resolve_setting([7]), r"no layer 7.*\[0, 2, 10\]"),
        (lambda: create_vector().resolve_setting(coef=float("nan")), "finite"),
    ],
)
def test_vector_rejects_invalid_directions_and_settings(attempt, message):
    with pytest.raises(FaithsteerError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("value", "metadata", "message"),
    [
        (1.0, {"format": 2, "new": 1}, "format 2.*Upgrade"),
        (float("nan"), {"format": 1}, "non-finite"),
        (1.0, {"format": 1, "positions": "some"}, "damaged"),
        (1.0, None, "not written by faithsteer"),
    ],
)
def test_load_vector_error_names_file(tmp_path, value, metadata, message):
    path = tmp_path / "v.safetensors"
    safetensors.torch.save_file(
        {"direction.0": torch.tensor([value])}, path, metadata and {"faithsteer": json.dumps(metadata)}
    )
    with pytest.raises(FaithsteerError, match=f"v.safetensors.*{message}"):
        load_vector(path)


@pytest.mark.parametrize("end_offset", [0, 5, 40, -1])
def test_load_vector_rejects_truncated_file(tmp_path, end_offset):
    create_vector().save(path := tmp_path / "v.safetensors")
    path.write_bytes(path.read_bytes()[:end_offset])
    with pytest.raises(FaithsteerError, match="damaged"):
        load_vector(path)


def test_load_vector_rejects_checksum_mismatch(tmp_path):
    create_vector().save(path := tmp_path / "v.safetensors")
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    with pytest.raises(FaithsteerError, match="damaged"):
        load_vector(path)


def test_load_vector_rejects_missing_and_oversized_files(tmp_path):
    with pytest.raises(FaithsteerError, match="no vector file"):
        load_vector(tmp_path / "v.pt")
    with (tmp_path / "v.pt").open("wb") as file:
        file.truncate(vectors.MAX_BYTES + 1)
    with pytest.raises(FaithsteerError, match="256 MiB"):
        load_vector(tmp_path / "v.pt")


def test_save_keeps_existing_file_on_full_disk(tmp_path, monkeypatch):
    create_vector().save(path := tmp_path / "v.safetensors")

    def write_half(self, data):
        self.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        Vector({0: torch.ones(2)}).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert load_vector(path).digest == create_vector().digest


def test_save_round_trips_provenance_within_keys_of_format_1(tmp_path):
    provenance = {"weights_hash": "ab", "task": "t", "prompt": {"name": "p"}, "training_groups": ["01", "02"]}
    vector = create_vector().with_info(**provenance, selection_groups=["03"])
    vector.save(path := tmp_path / "v.safetensors")
    assert load_vector(path).info == vector.info
    with safetensors.safe_open(path, framework="pt") as file:
        metadata = json.loads(file.metadata()["faithsteer"])
    assert " ".join(metadata) == "format digest model method data blocks layers coef positions details"
    assert metadata["format"] == 1


def test_load_vector_gives_released_file_no_provenance():
    info = load_vector(Path(__file__).parents[1] / "fixtures/release_0_1_0/vector.safetensors").info
    assert (info.model, info.details["prompt"]) == ("google/flan-t5-small", "explain_first")
    assert (info.weights_hash, info.task, info.prompt, info.training_groups) == (None, None, None, ())


@pytest.mark.parametrize("suffix", [".gguf", ".safetensors", ".pt", ".npy"])
def test_load_vector_identifies_git_lfs_pointer(tmp_path, suffix):
    path = tmp_path / f"lfs_pointer{suffix}"
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n")
    with pytest.raises(FaithsteerError, match=r"This is a Git LFS pointer.*git lfs pull"):
        load_vector(path)
