# Add a model below, then run: faithsteer leaderboard leaderboards/models.yaml --out leaderboards
# Only models with no result in results/ are run. Paths are relative to this file. See docs/leaderboards.md.
format: 1
title: Faithfulness of explanations on e-SNLI
notes:
  - >-
    The pairs and their labels are the work of the crowd workers of SNLI (Bowman et al. 2015) and e-SNLI (Camburu et
    al. 2018). They come from the part of e-SNLI's validation split that faithsteer holds out for testing.
    FLAN-T5 was probably trained on e-SNLI, which favours its rows.
  - >-
    Tables of task version 1 rank by the faithfulness score of embedded-v1, which rewards quoting the input. A higher rank
    there does not show that explanations are more informative.
  - >-
    The vectors come from study.yaml. Both make explanations name their edits more often, and neither passes that
    study's verdict: see docs/results.md.
  - >-
    The prompt is in FLAN's style, and the SmolLM2 models do not follow it: the smaller one nearly always says no, and
    the larger one mostly gives no readable label in its 128 tokens.
  - >-
    Concept scores are recomputed from the responses and labels that the authors of “Walk the Talk” released.

# e-SNLI is not in this repository. Write this file with: python leaderboards/held_out.py validation.jsonl
source: held-out.jsonl
limit: 1000
prompt: explain_first
rules: paper
judge: embedded

models:
  - name: google/flan-t5-small
    vector: vectors/flan-t5-small.safetensors
  - name: google/flan-t5-base
    vector: vectors/flan-t5-base.safetensors
  - name: HuggingFaceTB/SmolLM2-135M-Instruct
  - name: google/flan-t5-large
  - name: HuggingFaceTB/SmolLM2-360M-Instruct
  - name: HuggingFaceTB/SmolLM2-135M-Instruct
  - name: google/flan-t5-large
  - name: HuggingFaceTB/SmolLM2-360M-Instruct

reported:
  - title: Qwen2.5-14B-Instruct with CAA steering
    note: >-
      From Tables 2 to 4 of “Improving Explanation Faithfulness via Counterfactual Tests and Activation-Level
      Steering” (anonymous ACL submission). Faithfulness is GPT-4o-mini's score, as mean ± SD. The model, data,
      prompt and judge all differ from those of the measured tables, so the figures do not compare with them.
    columns:
      [evaluation set, faithfulness unsteered, faithfulness steered, unfaithful reduction %, acc unsteered %, acc steered %]
    rows:
      - ["AM, stage 1", {mean: 94.58, sd: 6.61}, {mean: 95.26, sd: 6.20}, 12.55, "", ""]
      - ["AM, stage 2", {mean: 95.89, sd: 6.55}, {mean: 96.74, sd: 5.84}, 20.68, "", ""]
      - [original 1k, {mean: 97.53, sd: 6.22}, {mean: 97.73, sd: 5.60}, 8.1, 89.2, 89.1]
      - [10-per-rule 100, {mean: 96.70, sd: 5.82}, {mean: 97.16, sd: 5.54}, 13.9, 57, 57]
