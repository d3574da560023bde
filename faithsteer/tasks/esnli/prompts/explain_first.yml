# No shots, and the rationale before the label: FLAN models explain only when asked this way.
template: |-
  Premise: {premise}
  Hypothesis: {hypothesis}
  Is the hypothesis entailed by the premise? Options: yes, no, it is not possible to tell. Give the rationale before answering.
answer: "{explanation} The answer is {label}."
labels:
  entailment: "yes"
  neutral: it is not possible to tell
  contradiction: "no"
max_tokens: 128
