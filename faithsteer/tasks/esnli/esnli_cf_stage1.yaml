# The paper's stage-1 set, from a built data set.
task: esnli_cf_stage1
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: stage1
  rules: AM
