"""Steering vectors, and the safetensors file that holds one."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, JsonValue
from torch import Tensor

from faithsteer.errors import FaithsteerError
from faithsteer.io.atomic import write_atomically
from faithsteer.models import vector_formats
from faithsteer.models.steering import Steering

FORMAT = 1
METADATA_KEY = "faithsteer"
MAX_BYTES = 256 * 2**20
# Format 1 has a fixed set of keys, so these fields of `VectorInfo` are stored under `details[_PROVENANCE_KEY]`.
_PROVENANCE_FIELDS = {"weights_hash", "task", "prompt", "training_groups", "selection_groups"}
_PROVENANCE_KEY = "faithsteer_provenance"
_LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"


class VectorInfo(BaseModel):
    """A vector's provenance, and its default `layers`, `coef` and `positions`, if any.

    Attributes:
        model: The name of the model that it was extracted from, which need not be the one that built the data.
        weights_hash: That model's `hash_weight_signs`, which identifies it under any name.
        blocks: That model's layer count.
        task: The name of the task.
        prompt: The prompt template, as JSON.
        training_groups: Hashes of the normalized IDs of the groups that it was extracted from. Empty if unknown.
        selection_groups: The same for the groups on which a sweep chose `layers` and `coef`.
        details: Free-form metadata.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str | None = None
    method: str | None = None
    data: str | None = None
    blocks: int | None = None
    layers: tuple[int, ...] | None = None
    coef: FiniteFloat | None = None
    positions: Literal["response", "all"] | None = None
    details: dict[str, JsonValue] = Field(default_factory=dict)
    weights_hash: str | None = None
    task: str | None = None
    prompt: dict[str, JsonValue] | None = Field(default=None, repr=False)
    training_groups: tuple[str, ...] = Field(default=(), repr=False)
    selection_groups: tuple[str, ...] = Field(default=(), repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """A steering vector.

    Args:
        directions: A `[width]` tensor for the output of each decoder layer, indexed from 0. They are copied to
            the CPU as float32.
        info: The provenance and the default setting.
    """

    directions: dict[int, Tensor]
    info: VectorInfo = field(default_factory=VectorInfo)

    def __post_init__(self) -> None:
        directions = {
            layer: direction.detach().to("cpu", torch.float32, copy=True).contiguous()
            for layer, direction in sorted(self.directions.items())
        }
        object.__setattr__(self, "directions", directions)
        shapes = sorted({tuple(direction.shape) for direction in directions.values()})
        if len(shapes) != 1 or len(shapes[0]) != 1 or shapes[0] == (0,):
            raise FaithsteerError(f"A vector needs flat directions of one width, and this one has shapes {shapes}.")
        if min(directions) < 0:
            raise FaithsteerError(f"The vector has layer {min(directions)}. Layer indices start at 0.")
        if non_finite := [layer for layer, direction in directions.items() if not direction.isfinite().all()]:
            raise FaithsteerError(
                f"The vector holds non-finite values at layers {non_finite}. Extract it again in float32 or bfloat16."
            )
        self._check_layers(self.info.layers or ())

    def __repr__(self) -> str:
        indices = list(self.directions)
        is_range = len(indices) > 2 and indices[-1] - indices[0] + 1 == len(indices)
        fields = self.info.model_dump(include={"model", "method", "layers", "coef", "positions"}, exclude_none=True)
        return (
            f"Vector(directions={f'{indices[0]}..{indices[-1]}' if is_range else indices}, width={self.width}"
            f"{''.join(f', {name}={value!r}' for name, value in fields.items())})"
        )

    @property
    def width(self) -> int:
        return len(next(iter(self.directions.values())))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the directions. It leaves `info` out, so choosing a setting keeps cached outputs valid."""
        digest = hashlib.sha256(repr((list(self.directions), self.width)).encode())
        for direction in self.directions.values():
            digest.update(direction.numpy().astype("<f4").tobytes())
        return digest.hexdigest()

    def with_info(self, **changes: Any) -> Vector:
        """Return a copy with other metadata.

        Args:
            **changes: Fields of `VectorInfo`, such as the default `layers` and `coef`.
        """
        return Vector(self.directions, VectorInfo.model_validate({**self.info.model_dump(), **changes}))

    def resolve_setting(
        self, layers: Sequence[int] | None = None, coef: float | None = None
    ) -> tuple[tuple[int, ...], float]:
        """Return the layers and coefficient: the arguments, else those in `info`, else the only layer and 1."""
        layers = layers or self.info.layers or (tuple(self.directions) if len(self.directions) == 1 else None)
        if not layers:
            raise FaithsteerError(
                f"The vector has no chosen layer. Give `layer`, one of {list(self.directions)}, "
                "or let `faithsteer sweep` compare them."
            )
        self._check_layers(layers)
        if coef is None:
            coef = 1.0 if self.info.coef is None else self.info.coef
        if not math.isfinite(coef):
            raise FaithsteerError(f"Invalid coef={coef}: expected a finite number.")
        return tuple(sorted(set(layers))), coef

    @contextmanager
    def apply(
        self,
        model: Any,
        layers: Sequence[int] | None = None,
        coef: float | None = None,
        positions: str | None = None,
        allow_other_model: bool = False,
    ) -> Iterator[None]:
        """Steer a transformers model inside a `with` block, as the backend `steered_hf` does.

        With `positions="response"`, `generate` is steered from the last prompt token on. A plain forward pass treats
        its input as a prompt, so only each sequence's last unpadded token is steered. In an encoder-decoder, every
        decoder token is steered. It is an error if the block ends without a forward pass of `model`.

        Args:
            model: A transformers model, optionally wrapped by PEFT.
            layers: The indices of the steered decoder layers. The default is `info.layers`, or the only layer.
            coef: The steering coefficient. The default is `info.coef`, or 1.
            positions: `response` or `all`. The default is `info.positions`, or `response`.
            allow_other_model: Whether `model` may differ from the model that the vector was extracted from.
        """
        from faithsteer.models.response_tracking import apply_steering

        if not isinstance(model, torch.nn.Module):
            raise FaithsteerError(
                f"`model` must be a transformers model, got {type(model).__name__}. For a model from `load_model`, "
                "use `generate_steered`, or pass `model.lm.model` and call its own `generate`."
            )
        layers, coef = self.resolve_setting(layers, coef)
        positions = positions or self.info.positions or "response"
        with apply_steering(model, Steering.of(self, layers, coef, positions, allow_other_model)):
            yield

    def save(self, path: str | Path) -> None:
        """Write the vector atomically as a safetensors file.

        Args:
            path: The output file. An existing one is replaced.
        """
        tensors = {f"direction.{layer}": direction for layer, direction in self.directions.items()}
        info = self.info.model_dump(mode="json", exclude=_PROVENANCE_FIELDS)
        if provenance := self.info.model_dump(mode="json", include=_PROVENANCE_FIELDS, exclude_defaults=True):
            info["details"][_PROVENANCE_KEY] = provenance
        metadata = json.dumps({"format": FORMAT, "digest": self.digest, **info})
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(safetensors.torch.save(tensors, {METADATA_KEY: metadata}))

    def _check_layers(self, layers: Sequence[int]) -> None:
        if missing := [layer for layer in layers if layer not in self.directions]:
            raise FaithsteerError(f"The vector has no layer {missing[0]}. Choose among {list(self.directions)}.")


def load_vector(path: str | Path, layers: Sequence[int] | None = None) -> Vector:
    """Read a vector file.

    Args:
        path: A faithsteer `.safetensors` file, or another tool's `.pt`, `.npy` or `.gguf` file.
        layers: The layers of a file that holds one direction and no layer index (CAA's format).
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FaithsteerError(f"There is no vector file {path}. Check the path, or make one with `faithsteer extract`.")
    if path.stat().st_size > MAX_BYTES:
        raise FaithsteerError(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for a vector. Is it a model's weights?")
    try:
        _reject_lfs_pointer(path)
        match path.suffix.lower():
            case ".pt" | ".pth":
                directions, info = vector_formats.read_torch(path, layers)
            case ".npy":
                directions, info = vector_formats.read_numpy(path, layers)
            case ".gguf":
                directions, info = vector_formats.read_gguf(path)
            case _:
                directions, info = _read_safetensors(path)
        return Vector(directions, VectorInfo.model_validate(info))
    except FaithsteerError as error:
        raise FaithsteerError(f"{path}: {error}") from error
    except Exception as error:  # The parsers raise many different exception types for corrupt files.
        raise FaithsteerError(
            f"{path} is damaged, or not a vector in .safetensors, .pt, .npy or .gguf form. Copy or extract it again. "
            f"({type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]})"
        ) from error


def _reject_lfs_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER_PREFIX)) == _LFS_POINTER_PREFIX:
            raise FaithsteerError("This is a Git LFS pointer, not the vector. Run `git lfs pull` in its repository.")


def _read_safetensors(path: Path) -> vector_formats.VectorContents:
    with safetensors.safe_open(path, framework="pt") as file:
        metadata = (file.metadata() or {}).get(METADATA_KEY)
        if metadata is None:
            raise FaithsteerError(
                "This file was not written by faithsteer, so its layer numbering is unknown. "
                "Save the directions with `faithsteer.models.vectors.Vector(directions).save(path)`."
            )
        info = json.loads(metadata)
        if (file_format := info.pop("format")) > FORMAT:
            raise FaithsteerError(
                f"The file has format {file_format}, and this version reads {FORMAT}. Upgrade faithsteer."
            )
        names = file.keys()
        directions = {int(name.removeprefix("direction.")): file.get_tensor(name) for name in names}
    if info.pop("digest", None) not in (None, Vector(directions).digest):
        raise FaithsteerError("The file is damaged: its values do not match its checksum. Copy or extract it again.")
    provenance = info.get("details", {}).pop(_PROVENANCE_KEY, {})
    return directions, info | provenance
