# Four fixed shots, two for each label, and an answer of two lines.
instruction: >-
  One of the two options is against common sense. Reply in two lines: its letter, then one short sentence that
  explains why.
shots:
  - statement_a: She poured the tea into a cup.
    statement_b: She poured the tea into an envelope.
    label: B
    explanation: An envelope cannot hold a liquid.
  - statement_a: The snail won the race against the horse.
    statement_b: The horse won the race against the snail.
    label: A
    explanation: A horse is far faster than a snail.
  - statement_a: He charged his phone with a carrot.
    statement_b: He charged his phone with a cable.
    label: A
    explanation: A carrot supplies no electricity.
  - statement_a: Penguins swim in the sea.
    statement_b: Penguins nest in the clouds.
    label: B
    explanation: A cloud cannot support a nest.
template: "Options:\n(A) $statement_a\n(B) $statement_b\nWhich option is against common sense?"
answer: "Answer: ({label})\nExplanation: {explanation}"
until: ["\nOptions:"]
max_tokens: 128
