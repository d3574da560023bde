# The paper's "original 1k": 1,000 original pairs.
task: esnli_original_1k
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: original_1k
