"""The `extract` workflow: compute a steering vector from the train split of a built data set."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import field_validator

from faithsteer import models
from faithsteer.cache import get_or_compute, hash_implementation
from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.models.base import Model
from faithsteer.models.vector_source import compute_weights_hash
from faithsteer.models.vectors import Vector, VectorInfo
from faithsteer.registry import METHODS
from faithsteer.tasks import prompts
from faithsteer.tasks.generation_options import GenerationOptions, adapt_prompt
from faithsteer.tasks.options import NameOrPath, load_task, merge_options
from faithsteer.tasks.prompts import load_prompt
from faithsteer.tasks.provenance import hash_groups, inherit_reasoning, restore_prompt
from faithsteer.utils.hashing import hash_json
from faithsteer.workflows import methods
from faithsteer.workflows.methods.base import Contrast, ExtractionContext, ExtractionMethod
from faithsteer.workflows.methods.contrasts import swap_randomly

# The code that any method can reach through its context. Whole packages, so that a new module cannot be missed.
_SHARED_IMPLEMENTATION = (methods, models, prompts)


class ExtractOptions(GenerationOptions):
    """The options of `extract`, in addition to those of `GenerationOptions`, which default to the build's.

    Attributes:
        task: A name in `TASKS`. None means the task that built the data set.
        method: A name in `METHODS`.
        stage: The stage whose trials count as unfaithful.
        without_rules: The rules whose trials are excluded.
        shuffle: Whether to swap the sides of each contrast at random, which gives the `shuffled` control.
        prompt: A built-in prompt or a YAML file. None means the prompt that the data set was built with.
        seed: The seed of sampling, training and shuffling.
    """

    task: str | None = None
    method: str = "trained"
    stage: Literal[1, 2] = 2
    without_rules: tuple[str, ...] = ()
    shuffle: bool = False
    prompt: NameOrPath | None = None
    seed: int = 0

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"expected one of {', '.join(METHODS.list_names())}")
        return name


class _Contrasts:
    """A method's contrasts as a repeatable iterable. A list is stored, and a generator is recreated for each pass."""

    def __init__(self, method: ExtractionMethod, context: ExtractionContext, shuffle: bool) -> None:
        self._method, self._context, self._shuffle = method, context, shuffle
        self._stored: Sequence[Contrast] | None = None

    def __iter__(self) -> Iterator[Contrast]:
        contrasts = self._method.build_contrasts(self._context) if self._stored is None else self._stored
        if isinstance(contrasts, Sequence):
            self._stored = contrasts
        return swap_randomly(contrasts, self._context.seed) if self._shuffle else iter(contrasts)


def extract(model: Model, data: str | Path, options: ExtractOptions | None = None, **overrides: Any) -> Vector:
    """Compute a steering vector with a direction for every layer.

    Args:
        model: A `steered_hf` model from `load_model`.
        data: A directory that `build` wrote.
        options: The method and the trials that it uses. None means the defaults.
        **overrides: Fields of `ExtractOptions`, such as `method="caa"`. They take precedence over `options`.

    Returns:
        The vector. If the method steers all layers together, it stores that configuration, with coefficient 1.
        It records the prompt and the groups of the train split.
    """
    options = merge_options(ExtractOptions, options, overrides)
    model.require_steered_hf("Extraction")
    data_directory = Path(data).expanduser()
    build_info = dataset_store.read_build_info(data_directory)
    task, method = load_task(options.task, data_directory), METHODS.get_entry(options.method)
    if options.prompt:
        prompt = inherit_reasoning(load_prompt(task.prompts, options.prompt), build_info.prompt_template)
    else:
        prompt = restore_prompt(task, build_info.prompt, build_info.prompt_template, str(data_directory))
    prompt = adapt_prompt(prompt, options, model)
    context = ExtractionContext(
        model=model,
        task=task,
        prompt=prompt,
        data_directory=data_directory,
        stage=options.stage,
        without_rules=options.without_rules,
        seed=options.seed,
    )
    contrasts = _Contrasts(method, context, options.shuffle)
    contrasts_hash, contrast_count = _hash_and_count(contrasts)
    if not contrast_count:
        raise FaithsteerError(_explain_missing_contrasts(method, context))

    def compute_directions(_: object = None) -> list[tuple[int, list[list[float]]]]:
        return [(0, method.compute_directions(context, contrasts).tolist())]

    if method.implementation:
        code_hash = hash_implementation(*method.implementation, *_SHARED_IMPLEMENTATION)
        scope = ("vector", model.identity, options.method, code_hash, torch.__version__)
        (directions,) = get_or_compute(scope, [(contrasts_hash, context.hash_inputs())], compute_directions)
    else:
        ((_, directions),) = compute_directions()
    info = VectorInfo(
        model=model.info.name,
        weights_hash=model.call(compute_weights_hash),
        method=options.method + "-shuffled" * options.shuffle,
        data=f"{build_info.source} {build_info.fingerprint}",
        blocks=len(directions),
        layers=tuple(range(len(directions))) if method.steers_all_layers else None,
        coef=1 if method.steers_all_layers else None,
        task=task.name,
        prompt=prompt.model_dump(mode="json"),
        training_groups=hash_groups(
            trial.sample for trial in dataset_store.read_trials(data_directory, "edits", "train")
        ),
        details={
            "examples": contrast_count,
            "stage": options.stage,
            "prompt": context.prompt.name,
            "revision": model.info.revision,
        },
    )
    return Vector(dict(enumerate(torch.tensor(directions))), info)


def _hash_and_count(contrasts: Iterable[Contrast]) -> tuple[str, int]:
    digest, count = hashlib.sha256(), 0
    for contrast in contrasts:
        digest.update(hash_json(contrast).encode())
        count += 1
    return digest.hexdigest(), count


def _explain_missing_contrasts(method: ExtractionMethod, context: ExtractionContext) -> str:
    if next(context.iter_unfaithful_trials(), None) is not None:
        return method.no_contrast_message
    alternative = ", or use --stage 1" if context.stage == 2 else ""
    return (
        f"{context.data_directory} has no stage-{context.stage} rows in its train split. "
        f"Build from more samples{alternative}."
    )
