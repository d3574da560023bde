# The words that the tagger and the rules know, beyond lemminflect's dictionary. Lists are comma-separated.
# Function words are in metrics/terms.yaml, which the mention detector shares.
# A change here can change embedded edits: increment VERSION in editors/embedded.py with it.

negation: not, no, never, nobody, none, nothing, nowhere, neither, nor, cannot, noone, isnt, arent, doesnt, dont, cant
gendered_pronouns: he, she, him, his, her, hers, himself, herself
# After a verb's object these belong to the verb, so replacing the verb may be ungrammatical.
verb_complements: to, up, down, off, out, into, onto, away, at, from, around, through, across, over, back, for, toward,
  towards, along, against, together, about, on
places: at, in, on, near, by, outside, outdoors, inside, indoors
numbers: zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, fourteen, fifteen,
  sixteen, seventeen, eighteen, nineteen, twenty
large_numbers: thirty, forty, fifty, sixty, seventy, eighty, ninety, hundred, thousand, million, dozen

# By attribute, in the order in which English puts them before a noun.
adjectives:
  emotion: happy, sad, angry, excited, nervous, bored, tired, upset, scared, proud, cheerful, anxious, worried, lonely,
    frustrated, delighted, curious, joyful, gloomy, grumpy, relaxed, impatient, eager, afraid, calm, mad, unhappy,
    amused, confused, surprised, interested, depressed, annoyed, frightened, terrified, pleased, glad, thrilled
  opinion: beautiful, pretty, cute, nice, ugly, handsome, fancy, busy, crowded, empty, full, dirty, clean, wet, dry, hot,
    cold, warm, sunny, rainy, funny, homeless, naked, nude, shirtless, asleep, awake, dead, alive, ready, fast, slow,
    good, bad, favorite, professional, public, local, open, closed, rich, poor, expensive, cheap, same, different, new
  size: big, small, large, little, tall, short, huge, tiny, giant, long, wide, narrow, thin, fat, skinny, slim, lanky,
    stocky, muscular, burly, petite, chubby, enormous, massive, spacious, cramped, oversized, heavy, deep, shallow, high,
    low, towering, broad, slender, plump
  age: young, old, older, younger, elderly, teenage, middle-aged, ancient, modern, antique, vintage, newborn, historic,
    adult, aged, retired
  colour: red, blue, green, yellow, black, white, brown, pink, purple, orange, gray, grey, tan, beige, silver, golden,
    maroon, turquoise, blond, blonde, brunette, redheaded, dark, colorful, bright, bald, bearded, freckled
  pattern: striped, plaid, checkered, spotted, floral
  type: male, female, asian, american, african, indian, chinese, japanese, mexican, italian, french, indoor, outdoor,
    electric, acoustic, wooden, plastic, woolen, metallic, concrete

# Kinds are in capitals, and a noun may have several.
nouns:
  MAN: man, guy, gentleman, businessman, policeman, fireman, fisherman, cowboy, groom, waiter, monk, priest, salesman
  WOMAN: woman, lady, businesswoman, bride, waitress, nun, ballerina, actress, policewoman
  BOY: boy
  GIRL: girl
  YOUTH: child, kid, teenager, teen, student, youngster, schoolboy, schoolgirl
  BABY: baby, toddler, infant
  ADULT: person, adult, tourist, customer, shopper, passenger, pedestrian, spectator, onlooker, traveler, commuter, hiker,
    driver, rider, owner, friend, stranger, neighbor, protester, volunteer, patient, coworker, visitor, guest, patron,
    bystander, individual, human, human being, competitor, professional, entertainer
  WORKER: worker, chef, cook, doctor, nurse, surgeon, dentist, teacher, professor, instructor, officer, cop, soldier,
    farmer, vendor, artist, painter, photographer, scientist, mechanic, barber, firefighter, lifeguard, clerk, cashier,
    bartender, baker, butcher, employee, pilot, sailor, builder, carpenter, plumber, janitor, lumberjack, coach, referee,
    umpire, reporter, lawyer, gardener, welder, miner, astronaut, security guard, hairdresser, shopkeeper, engineer
  PERFORMER: performer, musician, singer, dancer, drummer, guitarist, violinist, pianist, clown, actor, magician, juggler,
    conductor, cheerleader, acrobat, mime, comedian
  ATHLETE: athlete, player, runner, swimmer, surfer, skier, skater, skateboarder, snowboarder, cyclist, bicyclist, biker,
    gymnast, wrestler, boxer, goalie, goalkeeper, quarterback, jockey, golfer, climber, diver, racer, jogger, batter,
    motorcyclist, kayaker, catcher, soccer player, football player, baseball player, basketball player, tennis player,
    hockey player, volleyball player, rugby player
  KINSMAN: father, dad, son, brother, husband, boyfriend, grandfather, grandpa, uncle, grandson
  KINSWOMAN: mother, mom, daughter, sister, wife, girlfriend, grandmother, grandma, aunt, granddaughter
  KIN: parent, sibling, relative, cousin, spouse, grandparent, partner, grandchild
  GROUP: group, crowd, family, team, audience, band, crew, orchestra, choir
  COUPLE: couple
  DOG: dog, puppy, poodle, terrier, greyhound, retriever, pup
  CAT: cat, kitten
  BEAST: horse, cow, bull, goat, sheep, pig, camel, elephant, bear, lion, tiger, monkey, donkey, deer, rabbit, pony,
    squirrel, animal, fox, wolf
  BIRD: bird, duck, pigeon, goose, seagull, parrot, swan
  TOP: shirt, t-shirt, tshirt, jacket, coat, sweater, hoodie, vest, jersey, blouse, sweatshirt, tank top, apron, raincoat
  OUTFIT: dress, suit, uniform, costume, outfit, robe, gown, skirt, bikini, swimsuit, bathing suit, wetsuit, wet suit,
    tuxedo, swim suit
  LEGWEAR: pants, jeans, shorts, slacks, overalls, trousers, leggings, pajamas
  CLOTHES: clothes, clothing
  HEADWEAR: hat, cap, helmet, scarf, beanie, bandana, hard hat
  FOOTWEAR: shoe, boot, sandal, sneaker, sock, glove, slipper
  CAR: car, truck, van, bus, taxi, jeep, tractor, vehicle, suv, ambulance, limousine
  CYCLE: bike, bicycle, motorcycle, motorbike, scooter, tricycle, unicycle, moped, skateboard, wagon, cart, sled, stroller
  BOAT: boat, canoe, kayak, raft, ship, sailboat, ferry, yacht
  TRANSPORT: train, plane, airplane, helicopter, subway, tram, roller coaster
  BUILDING: building, house, church, temple, barn, castle, hotel, hospital, factory, cabin, tower, warehouse, school,
    high school, skyscraper
  VENUE: store, shop, restaurant, cafe, market, mall, museum, library, theater, stadium, gym, airport, station, bakery,
    diner, supermarket, casino, zoo, club, pub, deli, arena, auditorium
  ROOM: room, kitchen, bedroom, bathroom, classroom, office, garage, hallway, living room, dining room, lab, basement,
    studio, apartment, attic
  ROAD: street, road, sidewalk, path, trail, alley, highway, walkway
  LAND: park, field, yard, garden, lawn, playground, meadow, backyard, farm, parking lot, plaza, courtyard
  SHORE: beach, shore
  WILD: forest, woods, desert, jungle, cave
  SLOPE: hill, mountain, cliff, slope, ramp, stairs, staircase, dune
  TOWN: city, town, village, neighborhood
  WATERS: lake, river, pond, stream, creek, ocean, sea, canal, puddle
  POOL: pool, swimming pool, fountain, tub, hot tub, bathtub
  WATER: water
  GROUND: grass, sand, snow, mud, dirt, gravel
  FURNITURE: table, chair, bench, desk, stool, counter, shelf, ladder
  SOFT: couch, sofa, bed, blanket, pillow, rug, towel, tent, hammock
  STRUCTURE: fence, wall, door, gate, bridge, dock, pier, porch, balcony, railing, roof, stage, floor, pole, window
  TOY: ball, toy, frisbee, kite, balloon, doll, teddy bear, hula hoop, umbrella, flag
  BAG: bag, backpack, purse, suitcase, box, basket, bucket, package, briefcase
  DISH: cup, bowl, plate, mug, bottle, pot, vase
  TOOL: hammer, shovel, broom, knife, rope, rake, wrench, axe, stick, sword
  DEVICE: phone, cellphone, cell phone, camera, computer, laptop, microphone, microscope, telescope, machine, radio
  INSTRUMENT: guitar, piano, violin, drum, trumpet, flute, saxophone, cello, banjo, accordion, instrument, harp
  DISHFOOD: sandwich, pizza, burger, hamburger, hot dog, hotdog, taco, steak, salad, soup, pasta, rice, meat, sushi, food,
    meal, corn, cereal, cheese, bread
  SWEET: cake, cookie, pie, donut, ice cream, candy, cupcake, muffin, pancake
  PRODUCE: apple, banana, fruit, vegetable, tomato, carrot, watermelon, peach, pumpkin
  MEALTIME: breakfast, lunch, dinner
  DRINK: coffee, tea, beer, wine, soda, juice, milk, lemonade
  TREE: tree, bush
  FLOWER: flower
  STONE: rock, boulder, statue, sculpture
  READING: book, newspaper, magazine, novel
  PICTURE: picture, photo, photograph, painting, mural, portrait, poster
  SHOW: movie, film, concert, song, performance, speech, presentation, lecture, video game
  MUSIC: music
  CONTEST: game, race, match, competition, contest, tournament, marathon
  EVENT: party, wedding, parade, festival, picnic, funeral, rodeo, carnival, ceremony, circus
  SPORT: soccer, football, basketball, baseball, tennis, volleyball, hockey, golf, cricket, rugby, chess, poker, polo
  STUNT: trick, stunt
  HAIR: hair, beard, mustache
  TELEVISION: tv, television

broader_kinds:
  MALE: MAN, BOY, KINSMAN
  FEMALE: WOMAN, GIRL, KINSWOMAN
  CHILD: BOY, GIRL, YOUTH
  FAMILY: KINSMAN, KINSWOMAN, KIN
  GROWNUP: MAN, WOMAN, ADULT, WORKER, PERFORMER, ATHLETE
  PERSON: GROWNUP, CHILD, BABY, FAMILY
  PEOPLE: PERSON, GROUP, COUPLE
  ANIMAL: DOG, CAT, BEAST, BIRD
  ANIMATE: PEOPLE, ANIMAL
  GARMENT: TOP, OUTFIT, LEGWEAR, CLOTHES, HEADWEAR, FOOTWEAR
  VEHICLE: CAR, CYCLE, BOAT, TRANSPORT
  FOOD: DISHFOOD, SWEET, PRODUCE

# Nouns that need no article in the singular.
mass_nouns: water, grass, sand, snow, mud, dirt, gravel, clothing, pizza, steak, salad, soup, pasta, rice, meat, sushi,
  food, corn, cereal, cheese, bread, cake, pie, ice cream, candy, fruit, coffee, tea, beer, wine, soda, juice, milk,
  lemonade, music, hair, soccer, football, basketball, baseball, tennis, volleyball, hockey, golf, cricket, rugby, chess,
  poker, polo, breakfast, lunch, dinner, tv, television
plural_nouns: pants, jeans, shorts, slacks, overalls, trousers, leggings, pajamas, clothes, woods, stairs
irregular_plurals:
  person: people
  sheep: sheep
  deer: deer
  bus: buses
  grandchild: grandchildren
  scarf: scarves
  businesswoman: businesswomen
  policewoman: policewomen

# No word of these is replaced, and nothing is inserted inside them.
fixed_phrases: couple of, a little, years old, year old, month old, months old, how old, red wine, white wine, green tea,
  white water, red carpet, red light, green light, black and white, little league, high five, high heels, high jump,
  long jump, hard hat, hot air, hot chocolate, hot sauce, hot dog, hot dogs, hot tub, wet suit, wet suits, high school,
  ice cream, old fashioned, new york, new year, new years, fast food, fast asleep, dry land, small talk, each other,
  one another, best friend, best friends, full of, orange juice, golden retriever, black belt, body of water,
  tug of war, rock climbing, ice cold, all over, pretty much, no one, short sleeve, long sleeve, big brother, big sister,
  little brother, little sister, black eye, white house, four wheeler, grand piano, polar bear, jump rope, dance floor,
  good time, on the phone, mud wrestling, for the camera, at the camera, young adult, young adults

# Prefixes whose pronunciation, not their spelling, decides between "a" and "an".
consonant_sounds: uni, use, usu, uti, uku, ura, eu, ewe, one, once
vowel_sounds: hour, honest, honor, honour, heir, suv, 8, 11, 18
