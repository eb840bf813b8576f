"""The words that mark likes and dislikes in a bio, for each language other than English."""

from typing import NamedTuple


class LanguageCues(NamedTuple):
    """The cues of one language. Each field but `name` is a regular expression that matches entire words.

    Attributes:
        name: The language's English name.
        dislike: Negations and dislikes that identify the language, even in an English bio.
        ambiguous_dislike: Those that are also a word or a name in another language, such as "sin".
        like: Words of liking, including negated ones such as "not only".
        filler: Other words that are never part of a topic, in addition to the stop words.
        conjunction: The words for "and" and "or".
        contrast: The words for "but".
    """

    name: str
    dislike: str
    ambiguous_dislike: str
    like: str
    filler: str
    conjunction: str
    contrast: str


CUES_BY_LANGUAGE = {
    "de": LanguageCues(
        "German",
        r"kein(?:e[mnrs]?|erlei)?|nichts?|nein|niemals|ohne|weder|hasse|verabscheue|langweil\w+|nervt|nervig"
        r"|abneigung\w*|uninteressant|verschon\w*|außer|(?:ver)?meide|schnauze voll|nase voll|ungern",
        r"nie|nix|nee|nerven|egal|satt|doof|öde|blöd|ätzend|furchtbar|schrecklich|genug von|gegen|ausser"
        r"|hass|null|wenig|kaum|weniger",
        r"nicht (?:nur|genug|ohne)|nichts (?:als|geht über)|liebe|mag|gerne?|interess\w+|begeistert\w*",
        r"bitte|danke|bock|lust|leiden|ausstehen|finde|lese|höre|spiele|schaue|wohne|lebe|arbeite|vater"
        r"|mutter|papa|liebhaber\w*|leidenschaft\w*|überhaupt|absolut|lieber|hab|verheiratet",
        r"und|oder|noch|sowie",
        r"aber|sondern|jedoch|dafür",
    ),
    "fr": LanguageCues(
        "French",
        r"pas (?:d|de(?! deux| calais)|fan|trop|les?|la)|n aime|déteste|aucune?|jamais|horreur|marre|sauf"
        r"|ennuie(?:nt)?|ennuyeu\w+|non merci|allergique|évite",
        r"pas|ne|n|non|ni|sans|rien|hais|deteste|contre|assez d[eu]?|ras le bol|énerve\w*|agace\w*|nulle?"
        r"|zéro|moins|peu|fiche|fous|bof|saoule\w*",
        r"(?:pas|non) (?:seulement|que)|rien que|aime|adore|passionnée?s?|intéress\w+|amat(?:eur|rice)",
        r"merci|svp|plaît|supporte|veux|habite|vis|vivre|peux|travaille|père|mère|papa|maman|amoureu\w+",
        r"et|ou",
        r"mais|par contre",
    ),
    "es": LanguageCues(
        "Spanish",
        r"odio|detesto|aborrezco|nada de|no me (?:gustan?|interesan?|hablen|hables)|no (?:soporto|quiero)"
        r"|no soy (?:fan|muy|de)"
        r"|no gracias|aburren?|aburrid[oa]s?|hart[oa] de|tampoco|excepto|ningún|ninguna|jamás|cansad[oa] de",
        r"no|ni|sin|nada|nunca|cero|menos|contra|paso de|evito|basta|asco|disgustan?|molestan?|igual|salvo",
        r"no s[oó]lo|me (?:gustan?|encantan?|interesan?|apasionan?)|amo|adoro|amante|apasionad[oa]",
        r"gracias|favor|vivo|vivir|puedo|padre|madre|papá|mamá|aficionad[oa]|fanátic[oa]|hincha",
        r"y|e|o|u",
        r"pero|sino|aunque",
    ),
    "it": LanguageCues(
        "Italian",
        r"niente|nessun[oa]?|non (?:mi|amo|sopporto|seguo|voglio)|odio|detesto|senza|annoia(?:no)?"
        r"|noios[aoie]|tranne|no grazie|stuf[oa]|neanche|nemmeno",
        r"non|no|né|mai|nulla|basta|contro|evito|zero(?! waste)|meno|schifo|stanc[oa] di|eccetto",
        r"non solo|amo|adoro|piace|piacciono|interess\w+|appassionat[oa]|amante|tifos[oa]",
        r"grazie|favore|vivo|vivere|posso|padre|madre|papà|mamma|parlatemi",
        r"e|ed|o|oppure",
        r"ma|però",
    ),
    "pt": LanguageCues(
        "Portuguese",
        r"não|nao (?:gosto|curto|quero)|odeio|detesto|nada de|nenhuma?|exce[p]?to|fart[oa] de|chega de",
        r"nao|sem|nem|nada|nunca|jamais|menos|contra|evito|zero(?! waste)"
        r"|chat[oa]|cansad[oa] de|aborrece|entedia",
        r"não (?:só|apenas)|amo|adoro|gosto|curto|interess\w+|apaixonad[oa]|amante|fã",
        r"obrigad[oa]|favor|moro|vivo|viver|consigo|suporto|quero|pai|mãe|torcedora?",
        r"e|ou",
        r"mas|porém",
    ),
    "nl": LanguageCues(
        "Dutch",
        r"geen|niets?|niks|nooit|zonder|haat|hekel|behalve|verveelt|vermijd",
        r"nee|noch|saai|tegen|zat|beu|stom|minder|weinig|klaar met",
        r"niet (?:alleen|zonder)|houd? van|houd?|dol op|gek op|graag|leuk|\w*interess\w+|liefhebber",
        r"bedankt|alsjeblieft|aub|woon|werk|vind|vader|moeder|papa|leven|liever",
        r"en|of",
        r"maar|wel",
    ),
    "sv": LanguageCues(
        "Swedish",
        r"inte|inget|ingenting|ingen|hatar|ogillar|avskyr|aldrig|nej|förutom|trött på|tråkigt?|varken",
        r"inga|ej|utan|undviker|mot",
        r"inte bara|älskar|gillar|tycker om|intresse\w*",
        r"tack|bor|jobbar|tycker|pappa|mamma|leva",
        r"och|eller",
        r"men",
    ),
    "da": LanguageCues(
        "Danish",
        r"ikke|ingen|intet|hader|afskyr|aldrig|nej|undtagen|træt af|kedeligt?|hverken",
        r"uden|ej|undgår|keder|imod",
        r"ikke kun|elsker|lide|interesse\w*",
        r"tak|bor|arbejder|gider|bryder|far|mor|leve",
        r"og|eller",
        r"men",
    ),
    "no": LanguageCues(
        "Norwegian",
        r"jeg hater|ikke|ikkje|ingen|ingenting|misliker|avskyr|aldri|nei takk|unntatt|lei av|kjedelig|verken",
        r"hater|nei|uten|intet|unngår|kjeder|imot",
        r"ikke bare|elsker|liker|glad i|interesse\w*",
        r"takk|bor|jobber|pappa|mamma|leve",
        r"og|eller",
        r"men",
    ),
    "pl": LanguageCues(
        "Polish",
        r"nie (?:lubię|lubie|znoszę|cierpię|interesuj\w+|chcę)|nienawidz[ęe]|[żz]adn(?:ej|ych|ego)|nigdy"
        r"|oprócz|nudz[ią]|unikam|dość",
        r"nie|bez|ani|nic|zero(?! waste)|nudn\w+|przeciw\w*|precz|poza",
        r"nie tylko|lubię|kocham|uwielbiam|interesuj\w+|miłośni\w+|pasjonat\w*|fanka",
        r"proszę|dziękuję|mieszkam|pracuję|tata|ojciec|mama|żyć|mogę",
        r"i|lub|oraz|albo",
        r"ale",
    ),
    "ru": LanguageCues(
        "Russian",
        r"ненавижу|никак\w+|кроме|терпеть|надоел\w*|неинтерес\w+|избегаю",
        r"не|нет|ни|без|никогда|ничего|против|скучн\w+|бес[ия]т|раздража\w+|устал\w*|достал\w*|долой|меньше",
        r"не только|люблю|обожаю|нрав[ия]тся|интерес\w+|увлекаюсь|любитель\w*|фанат\w*",
        r"пожалуйста|спасибо|живу|жить|могу|хочу|работаю|папа|отец|мама",
        r"и|или",
        r"но|а|зато",
    ),
    "uk": LanguageCues(
        "Ukrainian",
        r"ненавиджу|ніяк\w+|жодн\w+|о?крім|набрид\w+|нецікав\w+|уникаю",
        r"не|ні|без|ніколи|нічого|проти|нудн\w+|драту\w+|втомив\w*|геть|менше",
        r"не (?:тільки|лише)|люблю|обожнюю|подоба\w+|цікав\w+|захоплююс[ья]|фанат\w*",
        r"будь ласка|дякую|живу|жити|можу|хочу|працюю|тато|батько|мама",
        r"і|й|та|або|чи",
        r"але|а|проте",
    ),
}

# After a negation in the same clause, these make a like: "no puedo vivir sin café".
WITHOUT_WORDS = "ohne|sans|sin|senza|sem|zonder|utan|uden|uten|bez|без"

# Common negations of other languages. They identify a text that is too short for the language detector.
UNSUPPORTED_NEGATIONS = (
    r"ei|vihaan|inhoan|nem|nincs|semmi|utálom|nu|fără|fara|urăsc|ne|nije|bez|mrzim|nemám|nesnáším|žádn\w+"
    r"|nema|nisam|nemam|nikakv\w+|nenavid\w+|neznášam|nekenčiu|nepatīk|ära"
    r"|nechci|nemaram|yok|hayır|değil|sevm\w+|istemiyorum|nefret|tidak|bukan|benci|tanpa|không|ghét"
    r"|ayaw|ayoko|sipendi|hakuna|nahi|nahin|ekki|engin|res de"
)
