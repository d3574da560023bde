# Every task. Three of them need a built data set as `source`.
group: esnli_cf_all
task:
  - esnli_cf_faith
  - esnli_nli
  - esnli_original_1k
  - esnli_cf_10_per_rule
  - esnli_cf_stage1
  - esnli_cf_stage2
  - esnli_cf_multi_rule
