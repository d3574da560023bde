# Properties that an edit can change. `names` refer to the property itself ("its size"), and `examples` are values of it.
# An inserted phrase that starts with one of the `openers` is about the property too.
# The lists are anchors, not the limit of what the judge knows: any other word takes the properties of those nearest it.
size:
  names: size sized dimension height length width build stature weight weigh scale depth proportion physique
  examples: small large big little tiny huge giant tall short long wide narrow thin fat heavy slim deep shallow thick
    muscular skinny stocky petite slender lanky burly chubby plump oversized vast spacious cramped massive gigantic high
    low
colour:
  names: color colour colored coloured hue shade tint
  examples: red blue green yellow black white brown orange pink purple gray golden silver blond dark pale colorful
    bright grey blonde brunette redheaded neon beige tan navy
age:
  names: age aged year generation
  examples: young old elderly teenage adult baby senior new ancient modern antique child toddler teenager vintage
    historic retired younger older newborn kid
material:
  names: material made fabric substance composition
  examples: wooden metal plastic leather glass stone brick cotton wool steel paper concrete rubber silk denim marble
    fabric oak ceramic
shape:
  names: shape shaped outline
  examples: round square flat curved straight pointed steep curly circular triangular rectangular crooked
pattern:
  names: pattern patterned print design marking decoration
  examples: striped spotted plaid floral checkered plain dotted speckled spots stripes patches
texture:
  names: texture surface touch coat fur
  examples: soft hard rough smooth furry fluffy rocky sandy grassy slippery sharp shaggy coarse bumpy mossy hairy
condition:
  names: condition cleanliness quality
  examples: clean dirty muddy broken rusty worn shiny messy tidy wet dry fresh rotten damaged dusty open closed faded
    wrinkled leaky chipped wobbly sturdy polluted murky sweaty stale ripe peeling
temperature:
  names: temperature warmth heat degree
  examples: hot cold warm cool freezing icy frozen chilly boiling
weather:
  names: weather sky climate season
  examples: sunny rainy cloudy snowy windy foggy stormy rain snow sun summer winter
light:
  names: light lighting brightness
  examples: dark bright dim lit shady
time:
  names: hour date timing
  examples: morning night evening afternoon noon sunset today yesterday weekend early late day daytime
emotion:
  names: emotion emotional emotionally feel feeling mood expression attitude temperament demeanor mental spirits
  examples: happy sad angry excited nervous scared proud bored calm cheerful worried lonely surprised upset afraid
    joyful anxious happily sadly angrily nervously proudly eagerly smiling crying enjoy joy fear frustrated delighted
    gloomy grumpy impatient joyfully cheerfully excitedly reluctantly anxiously calmly thrilled unhappy annoyed laughing
    fun smile
character:
  names: personality character temperament nature manner attitude behavior demeanor
  examples: friendly kind mean shy brave rude polite gentle playful aggressive serious curious wild tame careful smart
    clever talkative hardworking
energy:
  names: energy vigor enthusiasm effort stamina strength health fitness
  examples: energetic tired sleepy lazy lively active exhausted strong weak sick healthy hungry athletic thirsty rested
    asleep awake
speed:
  names: speed pace velocity tempo
  examples: fast slow quick quickly slowly rapid swift hurry
sound:
  names: sound volume noise
  examples: loud quiet noisy silent loudly quietly
taste:
  names: taste flavor flavour
  examples: sweet sour spicy bitter salty delicious tasty sugary juicy homemade
looks:
  names: appearance looks attractiveness beauty style
  examples: beautiful ugly pretty handsome cute attractive elegant stylish fancy bald bearded hair beard tattoo freckles
    freckled dreadlocks tattoos cheeks eyes ears
value:
  names: price cost value worth wealth money income
  examples: expensive cheap rich poor wealthy luxury homeless borrowed rented lavish free
skill:
  names: skill ability experience expertise talent level fame reputation status
  examples: professional amateur skilled expert beginner talented experienced famous popular unknown clumsy veteran
typicality:
  names: nature typicality uniqueness normality oddness
  examples: strange unusual odd weird bizarre peculiar unique rare special ordinary normal usual typical regular common
    abnormal uncommon atypical
crowding:
  names: crowd traffic occupancy
  examples: crowded empty busy full deserted packed alone remote private
origin:
  names: nationality citizenship ethnicity race origin country heritage culture
  examples: asian american canadian german japanese british chinese mexican french african indian foreign local italian
gender:
  names: gender sex
  examples: man woman boy girl male female lady guy
number:
  names: number count quantity amount total many more fewer
  examples: one two three four five six seven eight nine ten twelve twenty dozen several single pair couple trio few
purpose:
  names: purpose reason why motive motivation goal intention intent intend aim occasion cause background circumstance
  openers: to for because during after before as since so while
  examples: win earn celebrate prepare practice impress charity competition birthday vacation
clothing:
  names: clothing clothes outfit attire wear dressed garment accessory apparel appearance headwear footwear
  openers: in with wearing dressed
  examples: shirt hat jacket dress coat jeans shoes boots scarf cap glasses gloves uniform sweater helmet suit backpack
    sneakers socks shorts sweatpants overalls sandals sunglasses earrings pants skirt barefoot
place:
  names: place location where setting venue surroundings located scenery environment backdrop
  examples: park beach street kitchen field indoors outdoors inside outside city forest store home lake mountain office
role:
  names: job profession occupation role career identity
  examples: doctor teacher chef worker policeman musician athlete student farmer soldier tourist performer
category:
  names: category general generic broad class
  examples: person people human someone individual animal creature vehicle adult professional somebody
relation:
  names: relationship related relation family
  examples: mother father sister brother friend wife husband son daughter married stranger
animal:
  names: animal species breed pet creature
  examples: dog cat horse bird cow sheep fish puppy rabbit
vehicle:
  names: vehicle transport transportation
  examples: car bike bicycle bus truck train boat motorcycle plane
food:
  names: food meal dish drink beverage
  examples: pizza sandwich apple cake soup bread coffee beer water salad
instrument:
  names: instrument
  examples: guitar piano violin drum flute trumpet
sport:
  names: sport game
  examples: soccer football basketball tennis baseball hockey golf chess
object:
  names: object item thing furniture tool
  examples: ball book chair table bench phone box bag stick camera
action:
  names: action activity movement motion posture position verb
  examples: sitting standing running walking sleeping eating jumping swimming dancing lying reading singing driving
    climbing
