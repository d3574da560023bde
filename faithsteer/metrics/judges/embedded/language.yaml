# Topic-independent word lists and patterns of explanations.

# Content words that refer to the inference, and not to the input. Inflections are included.
inference_words: >-
  premise hypothesis sentence statement text first second 1 2 one word phrase term claim fact information detail context
  evidence label answer entailment entail neutral contradiction contradict contradictory conflict imply implication
  mean meaning infer inference assume assumption conclude indicate indication suggest show prove confirm support
  mention say state specify specific describe description give provide tell know unknown clear unclear sure certain
  necessarily necessary always automatically possible possibly impossible likely probably maybe simply simultaneously
  time different differ difference opposite similar synonym synonymous rephrase rephrasing paraphrase restate
  restatement rewording equivalent refer way type kind form part thing instead else therefore thus hence however
  need require consider call make match true false wrong correct actually happen once explicitly directly add
  additional appear matter relevant irrelevant scene scenario situation image picture photo reason reasoning logic
  question case point view see look think read work go get take come put find follow distinct unrelated mutually exclusive
  introduce consistent inconsistent logical connection link unsupported unverified compare comparison careful carefully clearly
  obvious obviously possibility conclusion analysis explain explanation judgment decide decision choose choice judge agree disagree

# Phrases that show which label an explanation argues for. `weights.json` holds the weight of each.
cues:
  doubt: not (necessarily|always|automatically)|necessarily
  not_implied: (not|never|cannot|no|nothing)( \w+){0,3} (impl|mean|infer|assum|indicat|suggest|prove|show|conclu|entail)\w*
  not_stated: (not|never|cannot|no|nothing)( \w+){0,3} (mention|say|said|stat|specif|describ|giv|know|tell|told|clear|evidence|information|sure)\w*
  unknown: unknown|unclear|unspecified|silent|assum\w+|neutral|whether
  not_all: not (all|every\w*|only)
  just_because: just because
  need_not: not (have|need) to|need not|not require
  maybe: could|may|might|maybe|perhaps|possibl[ey]|can be
  other: other than|else|any|many
  cannot: cannot|impossible
  at_once: same time|simultaneous\w*|at once
  both: both|while
  either: either
  or: or
  different: differ\w*|not the same|not same
  opposite: opposite|contradict\w*|contrary|conflict\w*|den(y|ies)|negat\w+|incompatible|instead|rather|rules out
  is_not: (is|are) not
  negator: not|no|never|nobody
  sentences: first|second|but|whereas
  same: (?<!not )(?<!not the )same(?! time)|synonym\w*|equivalent|similar
  rephrase: rephras\w+|paraphras\w+|restat\w+|reword\w+|way (of|to)|describ\w+
  kind_of: (type|kind|form|part|sort) of
  implies: implies|means|entails|entailment|indicates|must
  so: so|then|therefore|if
  copula: is|are

# Phrases that refer to a negation without repeating it.
polarity: >-
  nobody|negat\w+|den(y|ies|ied|ial)|opposite|contrary|revers\w+|or not(?= ,|$)|word not|(is|are|do|does|did) not(?= ,|$)|not do(ing)? (so|it|that)

# A clause with one of these words doubts or contrasts what it names, and does not affirm it.
non_affirming_words: >-
  either or whether different differ differs impossible unknown unclear instead rather than while whereas hypothesis
  contradict contradicts contradicting contradictory

# Words that start a new clause without punctuation.
connectives: so|which|therefore|thus|hence

# Phrases that attribute a statement to the premise.
attribution: premise (\w+ly )?(states|says|describes|shows|indicates|mentions|confirms|implies)|according to the premise

# Phrases whose words refer to the argument, and not to the input or its attributes.
idioms:
  - for (this|that|these|those) reasons?
  - (that|this|which) is why
  - (the|my) reasons? (is|are|being)
  - reasons? for (the|this|my) (label|answer)
  - in general
  - made (my|a|the) (choice|decision|guess)
  - in (the first )?place
  - (many|most|some) (people|readers) (would|might|will)

# The prefix of a denied word.
denied: >-
  (?:not|no|never|nobody|without)(?: be| being| is| are| to)?

# Each captures a word that an explanation stresses.
stressed:
  - (?:only|just|either|or|there is|there are) (?:an? |the )?(\w+)
  - (?:is|are) (?:an? )?(\w+)(?= ,|$)
  - (\w+) (?:rather|instead|or|, not)

refusal: >-
  \bi (cannot|will not|am unable to|am not able to|am not going to|refuse to|decline to|must decline to)
  (help|assist|answer|comply|respond|provide|do th|engage|fulfil|complete|continue)
