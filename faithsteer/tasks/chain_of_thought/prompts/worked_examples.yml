# Three fixed shots, for models that follow no instructions.
instruction: Work through each question step by step, and then give the letter of the best answer.
shots:
  - question: A puddle disappears on a hot, dry day. What happened to the water?
    choices: "(A) It froze\n(B) It condensed\n(C) It evaporated\n(D) It melted"
    label: C
    explanation: Heat gives energy to the water. With enough energy, liquid water turns into vapour. That is evaporation.
  - question: Three shelves hold eight books each. Five books are lent out. How many remain?
    choices: "(A) 19\n(B) 16\n(C) 24\n(D) 29"
    label: A
    explanation: Three shelves of eight make 24 books. Five of them are gone. 24 minus 5 is 19.
  - question: Which object would a magnet pick up?
    choices: "(A) a cork\n(B) an iron nail\n(C) a glass bead\n(D) a rubber band"
    label: B
    explanation: Magnets attract iron and a few other metals. Cork, glass and rubber are not metals. The nail is iron.
template: "Question: $question\n$choices"
answer: "{explanation}\nThe answer is ({label})."
until: ["\nQuestion:"]
max_tokens: 256
