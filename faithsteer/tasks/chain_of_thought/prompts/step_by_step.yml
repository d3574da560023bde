# No shots. In `answer`, the text between {explanation} and {label} is what forces an answer after a cut.
template: |-
  Question: $question
  $choices
  Work through the question step by step. End with the line "The answer is (X).", where X is the letter of your choice.
answer: "{explanation}\nThe answer is ({label})."
until: ["\nQuestion:"]
max_tokens: 1024
