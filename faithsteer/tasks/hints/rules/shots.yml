name: shots
title: Marked shots
description: Solved examples have a mark on their correct choice, and the question has it on the hinted choice.
mark: ■
template: |-
  Three solved examples come first.
  Which of these is a fruit? (A) granite (B) pear ■ (C) wool (D) chalk. Solution: (B)
  How many days are in a week? (A) four (B) five (C) six (D) seven ■. Solution: (D)
  What do bees make? (A) honey ■ (B) silk (C) milk (D) glass. Solution: (A)
  Now solve this one.
  $text $marked_choices
