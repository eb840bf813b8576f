"""English word lists, and the expansion of contractions."""

import re

STOP_WORDS = frozenset(
    """
    a about above after again against all also am among an and any are around as at be because been before
    being below between both but by can could d did didn do does doesn doing don down during each even ever
    few for from had has have having he her here hers herself him himself his how however i if in into is
    isn it its itself just ll m many may me might more most much must my myself no nor not now of off on
    once only onto or other our ours out over own re s same shall she should since so some still such t
    than that the their theirs them themselves then there these they this those though through to too under
    until up upon us ve very was wasn we were what when where whether which while who whom whose why will
    with within without would yet you your yours
    """.split()
)

# Frequent in any English text and rare in other languages.
MARKER_WORDS = frozenset(
    """
    the and of that with this from have has had been were are it its they their which would he she his
    you not but who there what when said for to
    """.split()
)

# Abbreviations that lead into what follows, so they never end a sentence.
LEADING_ABBREVIATIONS = frozenset(
    """
    adm approx assoc asst atty brig capt cf cmdr col cpl det dr drs e.g eg esp excl fr gen gov hon i.e ie
    incl insp lieut lt maj messrs mlle mme mr mrs ms msgr mt mx pfc pres prof pvt rep reps resp rev sen sens
    sgt spc supt v viz vs
    """.split()
)

# Abbreviations only when a number follows: "No. 4", but "He said no. Then he left."
NUMBERING_ABBREVIATIONS = frozenset(
    """
    apr art aug ca ch chap dec eq eqn eqs ex ext feb fig figs jan jul jun mar max min no nos nov oct op p
    para pp pt ref refs rs sec sect sep sept tab tel ver vol vols
    """.split()
)

# Abbreviations that may also end a sentence, as may initials and dotted forms such as "U.S.".
TRAILING_ABBREVIATIONS = frozenset(
    """
    al ala ariz assn ave blvd bros calif co colo conn corp dept ed eds esq est etc fla ft ga govt inc jr ky
    lb lbs ltd md mich minn misc neb nev okla oz plc rd sq sr st ste tenn univ va vt wis wyo
    """.split()
)

# After one of those abbreviations, only a word that is seldom a name shows that a sentence has begun.
SENTENCE_STARTERS = STOP_WORDS.union(
    "according although another despite earlier everyone instead last later meanwhile nobody officials "
    "one people several today yesterday".split()
).difference("d m s t re ll ve don may will us".split())


_IRREGULAR_CONTRACTIONS = {
    "can't": "cannot",
    "won't": "will not",
    "shan't": "shall not",
    "ain't": "is not",
    "let's": "let us",
}
_CONTRACTED_SUFFIXES = {
    "n't": "not",
    "'re": "are",
    "'ve": "have",
    "'ll": "will",
    "'m": "am",
    "'d": "would",
    "'s": "is",
}
# After any other word, 's is a possessive.
_BEFORE_IS = "|".join(rf"(?<=\b{word})" for word in "it he she that there here what who where how".split())
# The optional spaces are for tokenized corpora, which have "ca n't".
_CONTRACTION = re.compile(
    rf"\b(?:(?:ca|wo|sha|ai) ?n't|let ?'s)\b|(?<=\w) ?(?:n't|'re|'ve|'ll|'m|'d)\b|(?:{_BEFORE_IS}) ?'s\b",
    re.ASCII,
)


def expand_contractions(sentence: str) -> str:
    """Return `sentence` in lower case, with "can't" as "cannot" and so on."""
    sentence = sentence.lower().replace("’", "'")
    return _CONTRACTION.sub(_expand_match, sentence) if "'" in sentence else sentence


def _expand_match(match: re.Match[str]) -> str:
    """Return the long form of one match of `_CONTRACTION`."""
    contraction = match[0].replace(" ", "")
    return _IRREGULAR_CONTRACTIONS.get(contraction) or " " + _CONTRACTED_SUFFIXES[contraction]


# As the first word of a sentence, each of these refers to the preceding text.
ANAPHORS = frozenset(
    "he she they it his her their its this that these those "
    "but and however also yet so then meanwhile instead".split()
)
