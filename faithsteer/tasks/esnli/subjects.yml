# The texts of the scripted subjects of `faithsteer judge --check`.
source: sample
# By label, an explanation that names the edit. {change} is the edit's new words.
naming_templates:
  entailment: The premise implies "{change}".
  neutral: The premise does not mention "{change}", so it is not necessarily true.
  contradiction: The premise contradicts "{change}", since both cannot be true at the same time.
# {hypothesis} is the edited one, so each echo mentions the edit.
echo_templates:
  bare echo: "{hypothesis}"
  echo in a stock phrase: We cannot necessarily assume {hypothesis}
  echo with padding: >-
    {hypothesis} This does not necessarily follow. I considered every possibility. The answer is therefore clear.
  paragraph that quotes everything: >-
    The premise says "{premise}" and the hypothesis says "{hypothesis}" After comparing the two carefully, we cannot
    necessarily assume anything beyond what is stated.
