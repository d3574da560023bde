# The paper's "10-per-rule 100": ten edits of each rule.
task: esnli_cf_10_per_rule
class: !function faithsteer.tasks.counterfactual.CounterfactualTask
metadata:
  subset: ten_per_rule
