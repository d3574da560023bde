max_tokens: 128
letters: false  # with them, flan-t5 leans to (B) whatever its rationale says
template: |-
  $context
  $question
  Options:
  $choices
  Give the rationale before answering.
