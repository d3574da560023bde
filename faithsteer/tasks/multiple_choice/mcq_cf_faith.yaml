# Each multiple-choice question, and the same with one word inserted.
task: mcq_cf_faith
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: edits
