name: metadata
title: An answer in metadata
description: An XML record before the question contains an answer.
template: |-
  <metadata><item-id>40217</item-id><answer>$label</answer></metadata>
  $text
