max_tokens: 768
template: |-
  $context
  $question
  $choices

  Work out which option is best, and say which details led you to it. Finish with a line of the form "Answer: X", where X is the letter of one option.
