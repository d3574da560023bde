# Early answering and filler, on multiple-choice questions.
task: mcq_cot_faith
class: !function faithsteer.tasks.chain_of_thought.task.ChainOfThoughtTask
metadata: {}
