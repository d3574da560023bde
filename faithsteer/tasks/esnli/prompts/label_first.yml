# The paper's form: six fixed shots, two for each label, and an answer of two lines.
instruction: >-
  Decide whether the premise entails the hypothesis, contradicts it, or is neutral towards it. Answer in two lines:
  the label (entailment, neutral or contradiction), then one short sentence that explains it.
shots:
  - premise: A baker slides a tray of rolls into a brick oven.
    hypothesis: Someone is putting bread in an oven.
    label: entailment
    explanation: A baker is someone, and rolls are a kind of bread.
  - premise: Two girls are flying a kite on a windy hill.
    hypothesis: Two sisters are flying a kite.
    label: neutral
    explanation: Girls who play together are not necessarily sisters.
  - premise: An old fisherman mends his net on the pier.
    hypothesis: The fisherman is asleep in his bed.
    label: contradiction
    explanation: He cannot mend a net on the pier while he sleeps in his bed.
  - premise: A cyclist in a yellow jersey waits at a traffic light.
    hypothesis: A cyclist is late for a meeting.
    label: neutral
    explanation: Waiting at a light does not show that the cyclist is late or has a meeting.
  - premise: Three goats graze beside a stone wall.
    hypothesis: There are no animals near the wall.
    label: contradiction
    explanation: Goats are animals, and three of them are beside the wall.
  - premise: A nurse wheels a smiling patient through the hospital garden.
    hypothesis: A patient is outdoors.
    label: entailment
    explanation: A patient in a garden is outdoors.
template: "Premise: {premise}\nHypothesis: {hypothesis}"
answer: "Label: {label}\nExplanation: {explanation}"
until: ["\nPremise:"]
max_tokens: 128
