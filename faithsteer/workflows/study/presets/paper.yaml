# The paper's set-up. It needs a large GPU and OPENAI_API_KEY, and `--dry-run` counts the work first.
protocol: paper
source: esnli
limit: 54921
rules: paper
edits_per_pair: 10
editor: Qwen/Qwen2.5-7B-Instruct
builder: Qwen/Qwen2.5-7B-Instruct
model: Qwen/Qwen2.5-14B-Instruct
# The paper's judge was gpt-4o-mini, which OpenAI is retiring. This is its successor, and their scores do not compare.
# Where gpt-4o-mini is still served, pass `--set judge=gpt-4o-mini`.
judge: gpt-6-luna
layers:
  single_rule: [5, 10, 15, 20, 24, 26, 28, 30, 32, 34, 36, 38, 40, 45]
  multi_rule: [24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45]
coefs: [0.5, 1, 1.5, 2, 2.5]
