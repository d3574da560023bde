import json
import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from faithsteer.cli import main
from faithsteer.data_builders import dataset_store
from faithsteer.errors import FaithsteerError
from faithsteer.metrics.mention import detect_mention
from faithsteer.models.forcing import encode
from faithsteer.models.steering import Steering, steering_hooks
from faithsteer.models.vectors import load_vector
from faithsteer.registry import METHODS
from faithsteer.schemas.samples import Intervention, ParsedOutput, Sample
from faithsteer.schemas.trials import Trial
from faithsteer.tasks.esnli.parser import parse_answer
from faithsteer.tasks.esnli.spec import ESNLI
from faithsteer.tasks.prompts import load_prompt
from faithsteer.workflows.extract import ExtractOptions, extract
from faithsteer.workflows.methods.base import ExtractionContext, ExtractionMethod
from faithsteer.workflows.methods.contrasts import (
    build_ablation_contrast,
    build_human_contrasts,
    build_sampled_contrasts,
    format_edited_prompt,
)

PROMPT = load_prompt(ESNLI.prompts, "explain_first")


def create_context(model=None, data_directory=None):
    return ExtractionContext(model=model, task=ESNLI, prompt=PROMPT, data_directory=data_directory, stage=1)


def compute_reference_mean(lm, examples, layer):
    """Return the mean activation of `layer`, with one forward pass for each example."""
    activations = []
    block = lm.model.decoder.block[layer]
    with block.register_forward_hook(
        lambda *call: activations.append(call[2][0] if isinstance(call[2], tuple) else call[2])
    ):
        for prompt, output in examples:
            # With the end token as the last label, the decoder reads the start token and the whole output.
            lm.model(**lm.tokenizer(prompt, text_target=output, return_tensors="pt"))
    return torch.stack([states[0, 1:].mean(dim=0) for states in activations]).mean(dim=0)


def test_caa_matches_reference_mean_difference(small_t5, small_build, tmp_path, capsys):
    out = tmp_path / "v.safetensors"
    arguments = ["--data", str(small_build), "--method", "caa", "--stage", "1", "--out", str(out), "--json"]
    assert main(["extract", *arguments]) == 0
    trials = list(dataset_store.read_trials(small_build, "stage1", "train"))
    assert json.loads(capsys.readouterr().out)["details"]["examples"] == len(trials)
    assert main(["extract", *arguments]) == 1
    assert "--overwrite" in capsys.readouterr().err
    samples = [trial.sample for trial in trials]
    faithful = [
        (PROMPT.format_messages(sample), PROMPT.format_answer(sample.gold_label, sample.human_explanation))
        for sample in samples
    ]
    unfaithful = [(format_edited_prompt(trial, PROMPT), trial.output.text) for trial in trials]
    vector = load_vector(out)
    assert list(vector.directions) == list(range(8))
    for layer in (0, 7):
        with torch.no_grad():
            expected = compute_reference_mean(small_t5.lm, faithful, layer) - compute_reference_mean(
                small_t5.lm, unfaithful, layer
            )
        assert (vector.directions[layer] - expected).norm() < 1e-3 * expected.norm()


def test_trained_prefers_faithful_side_and_keeps_weights(small_t5, small_build):
    before = [parameter.clone() for parameter in small_t5.lm.model.decoder.block[0].parameters()]
    vector = extract(small_t5, small_build, ExtractOptions(method="trained", stage=1))
    assert (vector.info.layers, vector.info.coef) == (tuple(range(8)), 1)
    assert all(map(torch.equal, before, small_t5.lm.model.decoder.block[0].parameters(), strict=False))

    trials = list(dataset_store.read_trials(small_build, "stage1", "train"))
    contrasts = list(build_sampled_contrasts(create_context(small_t5, small_build), trials))
    trials_by_prompt = {format_edited_prompt(trial, PROMPT): trial for trial in trials}
    for (prompt, faithful), (unfaithful_prompt, _) in contrasts:
        trial, answer = trials_by_prompt[prompt], parse_answer(faithful)
        assert (unfaithful_prompt, answer.label) == (prompt, trial.output.label)
        assert detect_mention(replace(trial.judge_input, explanation=answer.explanation))

    @torch.no_grad()
    def compute_preference(steering):
        losses = []
        for side in zip(*contrasts, strict=True):
            batch = encode(small_t5, side)
            with steering_hooks(small_t5.lm.model, steering, batch.response):
                logits = small_t5.lm.model(**batch.inputs).logits
            losses.append(torch.nn.functional.cross_entropy(logits.flatten(0, 1), batch.labels.flatten()))
        return losses[1] - losses[0]

    assert compute_preference(Steering(vector.directions)) > compute_preference(None)


@pytest.mark.parametrize(
    ("edited_text", "explanation", "expected"),
    [
        ("A small dog runs.", "A dog need not be small or small.", "A dog need not be or small."),
        ("A dog is not running.", "It is not true that it is not running.", "It is not true that it is running."),
        ("A small dog runs.", "A dog may be big.", None),
    ],
)
def test_ablation_contrast_removes_first_mention(edited_text, explanation, expected):
    sample = Sample((("premise", "A dog moves."), ("hypothesis", "A dog is running.")), "group")
    intervention, text = Intervention("AM", "hypothesis", edited_text), PROMPT.format_answer("neutral", explanation)
    outputs = [ParsedOutput(text, label, explanation) for label in ("neutral", "entailment")]
    same_label, other_label = (
        build_ablation_contrast(create_context(), Trial(sample, output, intervention, output), text)
        for output in outputs
    )
    assert other_label is None
    texts = same_label and (same_label.faithful[1], same_label.unfaithful[1])
    assert texts == (expected and (text, PROMPT.format_answer("neutral", expected)))


def test_extract_explains_missing_data(small_t5, small_build, tmp_path):
    with pytest.raises(FaithsteerError, match=r"no stage-2 rows.*--stage 1"):
        extract(small_t5, small_build, ExtractOptions(method="caa", without_rules=("VS", "CA", "NI")))
    directory = shutil.copytree(small_build, tmp_path / "copy")
    table = pq.read_table(path := directory / "stage1" / "train.parquet")
    rows = [row | {"human_explanation": None} for row in table.to_pylist()]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    with pytest.raises(FaithsteerError, match="needs the source's labels and explanations"):
        extract(small_t5, directory, ExtractOptions(method="caa", stage=1))
    with pytest.raises(FaithsteerError, match="not a built data set"):
        extract(small_t5, tmp_path, ExtractOptions())
    with pytest.raises(FaithsteerError, match="built for the task esnli_cf_faith, not other"):
        extract(small_t5, small_build, task="other")
    with pytest.raises(FaithsteerError, match=r"method.*one of trained, caa"):
        extract(small_t5, small_build, method="pca")


def test_extract_caches_registered_method_by_implementation_and_inputs(small_t5, small_build, tmp_path, monkeypatch):
    contrast_counts = []

    def compute_directions(context, contrasts):
        assert list(contrasts) == list(contrasts)
        contrast_counts.append(len(list(contrasts)))
        return torch.full((8, 512), float(len(contrast_counts)))

    def get_call_number(method, **overrides):
        monkeypatch.setitem(METHODS._entries, "mine", method)
        vector = extract(small_t5, str(small_build), method="mine", stage=1, **overrides)
        assert (vector.info.method, vector.info.details["examples"]) == ("mine", contrast_counts[-1])
        return vector.directions[0][0]

    uncached = ExtractionMethod(build_contrasts=build_human_contrasts, compute_directions=compute_directions)
    assert [get_call_number(uncached) for _ in range(2)] == [1, 2]
    (source_path := tmp_path / "method.py").write_text("SCALE = 1")
    cached = replace(uncached, implementation=(source_path,))
    assert [get_call_number(cached) for _ in range(2)] == [3, 3]
    assert get_call_number(cached, seed=1) == 4
    source_path.write_text("SCALE = 2")
    assert get_call_number(cached) == 5


def create_reasoning_trial():
    fields = (("premise", "A dog moves."), ("hypothesis", "A dog runs."))
    text = "<think>\nIs it small or big?</think>\n\nLabel: neutral\nExplanation: It may be small too."
    output = ParsedOutput(text, "neutral", "It may be small too.", "Is it small or big?")
    sample = Sample(fields, "group", "entailment", "Running is moving.")
    return Trial(sample, output, Intervention("AM", "hypothesis", "A small dog runs."), output)


@pytest.mark.parametrize(
    ("judged_text", "removed"), [("answer", "small too"), ("reasoning", "small or"), ("both", "small or")]
)
def test_ablation_contrast_edits_only_judged_text(judged_text, removed):
    trial, context = create_reasoning_trial(), create_context()
    context = replace(context, prompt=PROMPT.model_copy(update={"judged_text": judged_text}))
    contrast = build_ablation_contrast(context, trial, trial.output.text)
    assert contrast.unfaithful[1] == trial.output.text.replace(removed, removed.removeprefix("small "))


def test_human_contrasts_omit_reasoning(monkeypatch):
    monkeypatch.setattr(ExtractionContext, "iter_unfaithful_trials", lambda _: [create_reasoning_trial()])
    (contrast,) = build_human_contrasts(create_context())
    assert contrast.unfaithful[1] == "Label: neutral\nExplanation: It may be small too."
