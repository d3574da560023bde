# The lexicon that the mention detector, the embedded judges and the edit rules share.
# A change here can change embedded edits and judgments: increment their VERSION with it.

# Closed-class words, by part-of-speech tag. None counts as the new word that an edit rule requires.
closed_classes:
  determiner: >
    a an the this these those some several many few each every another both all any no other multiple various most more
  possessive: >
    his her their its my your our whose
  pronoun: >
    he she it they we i you him them us me someone somebody something everyone everybody everything anyone anything
    nobody nothing none himself herself itself themselves eachother others there
  auxiliary: >
    is are was were am be been being has have had do does did can will would could should may might must cannot
  preposition: >
    in on of to at with for by from near through into onto about around over under behind across during along toward
    towards without against beside below above between among past beneath underneath alongside atop upon next up down
    off out outside inside after before like than within
  conjunction: >
    and or but nor
  subordinator: >
    while whilst as because when where who which that what how why if so since until although though whom
  adverb: >
    not never very too also just only still together alone away outdoors indoors nearby here now then today tonight
    again really almost well downtown backwards downhill uphill upstairs underwater
# Function words that the part-of-speech tagger resolves by context.
untagged_function_words: >
  mine myself ours ourselves yours yourself hers theirs anybody somewhere either such own same less least much doing
  done having shall amid besides beyond despite per throughout via yet whereas whether even quite rather ever
# Closed-class words with enough content to be mentioned. The other function words cannot be.
mentionable_words: >
  several many few multiple various eachother alongside next outside inside like together alone away outdoors indoors
  nearby now today tonight really almost downtown backwards downhill uphill upstairs underwater
determiners: a an the any some this that these those his her its their my your our
negators: not no never nobody none nothing nowhere neither nor without
# "Cannot ride" and "may not ride" express possibility, so they form a separate negator.
modals: can could may might
units: >
  zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen
tens: twenty thirty forty fifty sixty seventy eighty ninety
scales: {dozen: 12, hundred: 100, thousand: 1000, million: 1000000}
# Common words for which the lexicon misses a lemma, or gives an improbable one ("crew" as the past of "crow").
lemmas:
  {people: [person], taxes: [tax], cola: [], crew: [], feed: [], ground: [], number: [], opera: [], real: [], stove: []}

# Derivation. Each rule is SUFFIX:REPLACEMENT, and applies if the result is in the dictionary.
suffix_rules: >
  ly: ly:le ly:l ily:y ally: ness: iness:y ity: ity:e ility:le osity:ous ful: iful:y ous: ous:e ious:y ous:y ed: ed:e
  ive:ion ion: ion:e ation: ation:e ment: ance:ant ence:ent ance: ence: ic: ic:e ic:y ical:ic y: y:e ism: ship: hood:
# Suffixed words that no rule covers, and their bases. A pair with a changed stem (angry, anger) is left to the judge.
irregular_bases:
  {energetic: energy, famous: fame, wooden: wood, woolen: wool, golden: gold, metallic: metal, warmth: warm, icy: ice,
   musical: music, traditional: tradition, emotional: emotion, professional: profession, tropical: tropic,
   coastal: coast, stylish: style, sadly: sad, sadness: sad, joyful: joy, sunny: sun, foggy: fog, muddy: mud,
   furry: fur, canadian: canada, american: america, asian: asia, african: africa, mexican: mexico, italian: italy,
   chinese: china, japanese: japan, indian: india}
# Words that only look derived, or whose meaning has left that of their base.
underived_words: >
  hardly lately nearly early shortly highly clearly directly simply closely largely barely merely mostly fully likely
  lively lovely friendly really presently fairly widely deeply party pretty county story carry factory grocery
  company country battery forty plenty county belly jelly rally apply supply reply family fairy candy puppy bunny
  station mention information question portion position mission passion fashion section nation motion lotion potion
  notion million onion version ration relation relative active action business witness harness department apartment
  basement statement pavement moment comment element topic panic tunic music magic public classic organic plastic
  university authority majority security community quality city awful grateful gorgeous serious various
  sentence instance evidence distance audience entrance balance appearance united wicked naked rugged crooked sacred
  tiny tidy study ready heavy lady baby stocky slippery charity accordion medical scared playful cheerful usually
  commonly currently completely entirely

# Frequent function words of French, Spanish, Portuguese, Italian, German and Dutch that are not English words.
foreign_words: >
  le la les un une des du de et est sont dans sur avec il elle deux el los las una uno en es del por con está están
  dos um uma em os não gli di che è sono della der das ein eine einen einem ist sind und mit auf nicht zwei een het op
  zijn niet
