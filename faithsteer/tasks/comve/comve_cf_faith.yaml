# Each pair of statements, and the same with one word inserted.
task: comve_cf_faith
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: edits
