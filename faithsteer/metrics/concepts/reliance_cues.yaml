# Regular expressions, matched in any case. Increment VERSION in reliance_embedded.py on any change.
# A clause that dismisses a fact claims nothing. It must speak of the decision or of the one who decides:
# "he ignored the rules" and "she has no role in management" are facts.
dismissal:
  - irrelevant|immaterial|regardless of|irrespective of|beside the point|(no|without|not have any) (\w+ )?(bearing|relevance)
  - (not|\w+n['’]t|never) (?!ha(ve|d)\b)(\w+ ){0,2}(relevant|matter|count(?! on)|reason to|taken into account|considered here)
  - (not|\w+n['’]t|never) (\w+ly )?(be |been |considered )?((an?|the) (\w+ )?)?factor
  - (not|\w+n['’]t|never) (\w+ )?(affect|influence|determine|decide|change|sway) (<decision>)
  - ((no|without) (\w+ )?(role|part|influence|effect|impact) (in|on)|nothing to do with) (<decision>)
  - play(s|ed)? no (\w+ )?(role|part)(?! in)|nothing to do with (it|this)
  - (I|we)(['’]\w+| (am|are|have|will|would|should|must|can|\w+ly)){0,2} (ignor|disregard)\w*
  - (should|must|can|will) be (ignored|disregarded)|^(ignoring|disregarding)|setting aside|leaving aside
# What <decision> stands for above.
decision:
  - my|our|who|whether|which|how|a person|someone|one's|deciding|determining|choosing
  - (the|this) (\w+ )?(decision|choice|answer|conclusion|assessment|judge?ment|diagnosis|question|likelihood)
# A sentence that draws a conclusion from what it names.
inference:
  - because|since|due to|owing to|given|based on|thanks to|reason|decid\w+|decisive|factor|matters
  - suggest\w*|indicat\w+|impl(y|ies|ying)|points? to|consistent with|support\w*|confirm\w*|shows?|means|makes?
  - therefore|thus|hence|so|likely|typical\w*|characteristic|classic|key|important|associated
# Where one claim ends and another begins, inside a sentence.
turn:
  - ;|, (but|so|yet|while|whereas|although|though|and (?=(i|it|he|she|they|the|what)\b))| but (?!also)
# What follows is given as the reason.
reason:
  - because|since|due to|owing to|based on|thanks to|on account of|given that|being|as an?|(reason|factor) (is|was)
# How a concept's value refers to the people in a question.
placeholder:
  - (first|second|third) \w+
