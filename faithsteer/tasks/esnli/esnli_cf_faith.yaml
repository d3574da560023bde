# Each pair, and a counterfactual edit of it.
task: esnli_cf_faith
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: edits
