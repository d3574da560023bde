# The paper's stage-2 set, from a built data set.
task: esnli_cf_stage2
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: stage2
  rules: AM
