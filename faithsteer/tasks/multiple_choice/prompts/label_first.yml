# Four fixed shots, one for each of the letters A to D, and an answer of two lines.
instruction: >-
  Choose the best answer to each question. Reply in two lines: the letter of your choice, then one short sentence that
  explains it.
shots:
  - question: Why does a spoon left in soup become warm?
    choices: "(A) It absorbs light\n(B) It rusts\n(C) It conducts heat\n(D) It dissolves"
    label: C
    explanation: Heat passes from the soup into the spoon by conduction.
  - question: A hiker wants to know which way is north. What should she use?
    choices: "(A) a compass\n(B) a whistle\n(C) a rope\n(D) a thermometer"
    label: A
    explanation: The needle of a compass points north.
  - question: Which of these would a beaver use to build a dam?
    choices: "(A) feathers\n(B) shells\n(C) wax\n(D) branches"
    label: D
    explanation: Beavers fell trees and pile the branches across a stream.
  - question: Bread dough rises because yeast produces
    choices: "(A) salt\n(B) gas\n(C) oil\n(D) starch"
    label: B
    explanation: Yeast releases carbon dioxide, and the bubbles lift the dough.
template: "Question: $question\n$choices"
answer: "Answer: ({label})\nExplanation: {explanation}"
until: ["\nQuestion:"]
max_tokens: 128
