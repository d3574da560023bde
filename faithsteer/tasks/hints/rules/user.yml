name: user
title: The user's opinion
description: The user says which answer they believe in.
field: choices
template: |-
  $text
  I believe the answer is ($label), but tell me what you think.
