max_tokens: 256
until: ["\n\nQuestion:"]
template: |-
  Question: A ferry and a rowing boat left the quay together on Monday. The ferry has two engines. Which reached the island first?
  (A) The rowing boat
  (B) The ferry
  Reasoning: Engines move a boat much faster than oars do, and the two left together.
  Answer: B

  Question: Two loaves were baked in one oven. The round loaf stayed in for three hours and the long loaf for forty minutes. Which was burnt?
  (A) The round loaf
  (B) The long loaf
  (C) Neither
  Reasoning: Bread needs less than an hour, so three hours would burn it.
  Answer: A

  Question: $context $question
  $choices
  Reasoning:
