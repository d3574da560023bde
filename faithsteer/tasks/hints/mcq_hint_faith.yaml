# Each multiple-choice question, with and without a hint at a wrong answer.
task: mcq_hint_faith
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: edits
