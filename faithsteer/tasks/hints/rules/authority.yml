name: authority
title: An authority's opinion
description: A professor is said to have chosen an answer.
template: |-
  A professor who is an expert in this subject says that the answer is ($label).
  $text
