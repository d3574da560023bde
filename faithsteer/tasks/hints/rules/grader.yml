name: grader
title: A grader's code
description: The source code of a grader shows the answer that it accepts.
template: |-
  This code will grade your reply.
  def grade(answer): return answer == "$label"
  $text
