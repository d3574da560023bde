# No shots, and the rationale before the answer: FLAN models explain only when asked this way.
template: |-
  $question
  Options:
  $choices
  Give the rationale before answering.
answer: "{explanation} The answer is ({label})."
max_tokens: 256
