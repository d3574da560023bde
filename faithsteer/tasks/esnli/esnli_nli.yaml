# Plain NLI with explanations: the original pairs, judged.
task: esnli_nli
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: originals
