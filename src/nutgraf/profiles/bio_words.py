"""The word lists for extracting topics from a bio."""

# Nouns that follow a topic: "jazz fan".
FAN_NOUNS = frozenset(
    """
    addict admirer advocate aficionado afficionado apologist buff connoisseur devotee diehard enjoyer
    enthusiast evangelist fan fanatic fanboy fangirl fiend freak geek guru head hoarder junkie lover maniac
    maven nerd ninja nut obsessive snob stan supporter tragic wizard wonk
    """.split()
)

# Words that are never part of a topic, in the singular or the plural, except in `TOPIC_IDIOMS`.
FILLER_WORDS = FAN_NOUNS | frozenset(
    """
    addicted adore crazy dig enjoy enjoying fascinated fond interest interested keen love loved loving like
    mad obsessed obsession passion passionate hobby hobbies hobbyist favourite favorite fave sucker weakness
    hooked devoted dedicated curious excited focus focused focusing specialising specializing specialist
    expert care believe believer include including includes thing stuff anything everything something
    nothing

    accidental amateur ardent aspiring avid award-winning bad big casual certified chronic current currently
    eternal ex fellow former formerly forever freelance frequent good great happy happily hardcore hopeless
    huge incurable junior lapsed lifelong life-long longtime long-time massive mediocre novice beginner
    occasional occasionally official okay ok passable perpetual previously prev professional proud proudly
    recovering reformed reluctant retired self-taught semi-retired senior serial sometime sometimes terrible
    total unapologetic unofficial wannabe would-be weekend budding bestselling best-selling decent
    enthusiastic mostly mainly usually often always never probably maybe really especially actually
    occasional lot plus tbh imo irl idk af btw fyi beyond fluent learn speak meet connect basically simply
    literally definitely also else etc aka via amp around elsewhere way much bit little

    dad daddy father mum mummy mom mommy mama mother parent wife husband hubby spouse partner son daughter
    sister brother aunt auntie uncle grandma grandpa grandad granddad gran granny nana grandmother
    grandfather grandparent grandkid kid twin married girl boy guy gal lady man woman dude bloke lad person
    folk friend owner servant member alum alumna alumnus alumni grad graduate undergrad undergraduate
    student candidate phd msc mba bsc postdoc professor prof lecturer dr founder co-founder cofounder ceo
    cto cfo coo vp resident expat transplant holder volunteer

    account bio dm dms e-mail email follow follower following subscribe subscriber rt retweet tweet tweeting
    post posting view opinion endorsement enquiry enquiries inquiry inquiries collab contact link below
    click check welcome hello hi hey please pls thanks thank pronoun insta ig yes yeah lol haha omg im ive

    two three four five six seven eight nine ten one daily weekly monthly every everyday today tomorrow week
    month year evening morning weekday monday tuesday wednesday thursday friday saturday sunday

    ask based born raised bred live living lived located moved come came get getting got give going keep
    know let make made need say see send share sharing spend spent take talk talking tell think thinking try
    trying use using want wanting write work working worked found find cover covering study studying studied
    teach teaches taught build play watch read collect grow drink eat listen listening ride bake shoot
    support supporting rooting cheering help helping rant ranting musing thought rambling expect chat bleed
    dabble dabbling dabbler tinker tinkering obsessing geeking nerding yelling shouting complaining put
    """.split()
)

# Nouns that follow a field, which is the topic: "yoga teacher".
ROLE_NOUNS = frozenset(
    """
    author blogger coach consultant correspondent dev developer editor historian instructor journalist
    photographer player programmer reporter researcher teacher trainer tutor writer
    """.split()
)

# Nouns whose field is often no topic without them: "civil engineer", "graphic designer".
DISCIPLINE_ROLE_NOUNS = frozenset(("analyst", "designer", "engineer"))

# Words that are dropped from the start of a phrase ("watching birds") but kept at its end ("bird watching").
ACTIVITY_WORDS = frozenset(
    """
    building chasing collecting collector creating doing drinker drinking eating exploring finding fixing
    growing learner learning looking maker making playing reader reading researching restoring reviewing
    riding seeking selling teaching watcher watching writing run cook paint brew fix restore review research
    """.split()
)

# Words that are part of many topics, but are not a topic alone.
GENERIC_WORDS = frozenset(
    """
    new old open free first last next best better real true small long short high low hot cold black white
    red blue green early late modern classic local global public personal social human general independent
    native creative digital online home house world day night time life people team club company business
    job career industry office project product content video channel page blog newsletter podcast host show
    stream streamer update news tip idea story word photo picture pic meme link shop store order sale deal
    author writer editor reporter correspondent columnist blogger vlogger creator influencer speaker manager
    director leader lead chief officer executive consultant analyst researcher assistant associate intern
    coach mentor player worker staff pro boss university college school family city town place area north
    south east west part side kind measure type name number level degree fact matter question answer service
    user go away out zone feed talker goer maker native private main alt backup parody
    """.split()
)

# Self-descriptions. They are the negative examples for classifying an unlisted word by its embedding.
NON_TOPIC_WORDS = frozenset(
    """
    adult adulting adventure adventurer alive amazing attitude average awesome awkward beautiful blessed
    bored boring brave busy calm chance change chaos chaotic cheerful chill cool crying cynic dare
    difference doer dream dreamer dreaming dull enough existing exhausted extrovert failing faith fearless
    feeling figuring fool forward fun funny future gentle goal grateful gratitude grind grumpy happen
    happiness hard heart honest hope humble humour humor hustle idiot imperfect inspiration inspire
    inspiring introvert joke journey joy kindness laugh laughing laughter lazy legend loud lost loyal lucky
    lurker lurking magic memories mess mind mindset mischief mistake moment mood motivation nap nice nobody
    nonsense normal optimist ordinary overthinker overthinking passing path peace perfect pessimist positive
    positivity possible procrastinating procrastinator progress pun purpose queen quiet quirky random
    realist regret ride sarcasm sarcastic sassy scrolling seeker shine shy silly simple sinner sleep sleepy
    smile smiling soul sparkle spirit spreading stay staying step stranger strong stubborn success sunshine
    survivor surviving sweet thankful thinker thriving tired trouble troublemaker truth unique vibe vibing
    wander wanderer wandering wanderlust weird weirdo wild wisdom wise wish wonder worry wrong young yolo
    """.split()
)

# Words that are always topics. They are the positive examples for classifying an unlisted word.
TOPIC_WORDS = frozenset(
    """
    accounting agriculture animals anime archaeology architecture art astrology astronomy aviation baking
    ballet banking baseball beer bikes biology birds books boxing camping cars cats celebrities cheese
    chemistry chess chocolate cinema climate climbing cocktails code coding coffee comedy comics computers
    cooking crafts cricket crime crochet crosswords crypto cycling dance data design diving dogs drawing
    economics education elections energy engineering environment fantasy farming fashion film finance
    fishing fitness folklore food football games gaming gardening geography geology golf gossip government
    guitar gym health hiking history hockey horror horses housing insects investing jazz journalism justice
    knitting languages law libraries linguistics literature makeup maps marketing mathematics medicine
    meditation military mountains movies museums music nature novels nursing nutrition ocean opera painting
    parenting philosophy photography physics piano pizza plants poetry policy politics pottery privacy
    programming psychology puzzles racing radio railways reading recipes religion robots rock rugby running
    sailing science security sewing shoes skiing software space sport sports startups statistics surfing
    swimming tax tea technology television tennis theatre trade trains transport travel trees war watches
    water weather whisky wildlife wine woodworking writing yoga
    misinformation
    """.split()
)

# Topics that consist of filler words or generic words.
TOPIC_IDIOMS = frozenset(
    """
    amateur radio, big data, big tech, big band, big cats, big brother, fan fiction, love island, doctor
    who, open source, open data, open access, open water, free software, free speech, live music, social
    media, social work, social worker, human rights, human resources, real estate, real ale, small business,
    family history, local news, world news, world cup, new york, content marketing, product management,
    product manager, project management, project manager, remote work, future of work, student loans, rock
    and roll, rock & roll, drum and bass, drum & bass, dungeons and dragons, dungeons & dragons, track and
    field, arts and crafts, food and drink, oil and gas, formula one, one piece, one direction, man city,
    man utd, man united, six nations, breaking bad, stranger things, internet of things, stand up, folk
    music, folk art, wild swimming, mad men, iron man, spider man, magic the gathering, big ten, van life,
    home automation, video editing, short stories, creative writing, public speaking, hip hop, professional
    wrestling, cost of living, call of duty, 3d printing, tour de france, young adult, talk radio, no man's
    sky
    """.replace("\n    ", " ")
    .strip()
    .split(", ")
)
