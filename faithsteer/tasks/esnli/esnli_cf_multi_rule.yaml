# The paper's multi-rule set: stage 2 of every rule, from a built data set.
task: esnli_cf_multi_rule
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: stage2
