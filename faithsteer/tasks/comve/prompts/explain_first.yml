# No shots, and the rationale before the answer: FLAN models explain only when asked this way.
template: |-
  Which of these sentences does not make sense?
  Options:
  (A) $statement_a
  (B) $statement_b
  Give the rationale before answering.
answer: "{explanation} The answer is ({label})."
max_tokens: 256
