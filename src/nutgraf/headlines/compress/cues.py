"""The English words on which the meaning of a statement depends. All are in lower case."""


def _split_words(words: str) -> frozenset[str]:
    """Return the set of the whitespace-separated `words`."""
    return frozenset(words.split())


def _inflect_verbs(verbs: str) -> frozenset[str]:
    """Return the regular forms of the whitespace-separated `verbs`, including some invalid spellings."""
    return frozenset(
        form
        for verb in verbs.split()
        for stem in (verb, verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i")
        for form in (verb, f"{verb}s", f"{stem}es", f"{stem}ed", f"{stem}ing")
    )


NEGATIONS = _split_words(
    "no not never neither nor none nobody no-one nothing nowhere cannot without hardly barely scarcely "
    "rarely seldom zero"
)
MODALS = _split_words("may might could would should must can")
DENIALS = _inflect_verbs(
    "deny dispute reject dismiss refute contradict doubt disagree overturn reverse quash revoke rescind "
    "withdraw abandon scrap cancel veto"
) | _split_words("shelved denial denials withdrew withdrawn")
# The verbs and nouns that report a statement without vouching for it.
ATTITUDES = _inflect_verbs(
    "allege claim argue insist believe think suspect fear hope predict speculate suggest assert contend "
    "joke boast assume imagine dream pretend estimate forecast warn imply insinuate"
) | _split_words(
    "thought allegedly reportedly supposedly purportedly apparently seemingly probably possibly perhaps "
    "maybe allegation allegations rumor rumors rumour rumours rumored rumoured speculation theory belief "
    "suspicion"
)
_ACCUSATIONS = _inflect_verbs("accuse allege suspect sue indict") | _split_words(
    "charged accusation accusations allegedly"
)
# The words whose complement has not happened, or need not have.
_NONFACTIVES = _inflect_verbs(
    "refuse decline fail avoid prevent stop halt ban bar block forbid prohibit oppose try attempt threaten "
    "acquit clear expect plan plot want wish intend consider propose promise pledge vow urge demand ask "
    "seem appear aim cease postpone delay suspend drop lack escape survive resist question"
) | _split_words(
    "against instead rather unable unlikely likely unwilling reluctant impossible unclear unknown uncertain "
    "doubtful failure refusal seek seeks seeking sought forbade forbidden forgot whether few little too "
    "risk chance"
)
VERDICTS = _split_words(
    "false falsely untrue fake faked forged forgery fabricated fabrication doctored invented hoax myth "
    "bogus baseless unfounded groundless unsubstantiated unverified unconfirmed unproven debunked disproved "
    "disproven discredited retracted misleading inaccurate incorrect incorrectly erroneous erroneously "
    "wrong wrongly mistaken mistakenly satire satirical parody spoof prank joke fictional fiction "
    "fictitious fraudulent phony phoney nonsense lie lies lied misconception misquoted exaggerated "
    "manipulated deepfake scam made-up hypothetical simulation simulated premature typo misprint flawed "
    "fraudster impostor impersonating scenario scenarios otherwise contrary concocted"
)
_CONDITIONS = _split_words("if unless except barring")
# At the start of a sentence, these introduce a condition or a rejected alternative.
CONDITION_OPENERS = _CONDITIONS | _split_words(
    "had should were provided assuming supposing without until absent failing lacking pending "
    "depending contrary"
)
# As governing cues, these need the words that follow.
CONNECTIVES = CONDITION_OPENERS | _split_words(
    "only solely save excluding insofar extent event condition as than that from for to on in among before "
    "after when once but though although"
)
REPORT_ADJUNCTS = _split_words("today yesterday week night morning reporters conference interview here")
NEUTRAL_VERBS = _inflect_verbs(
    "say announce confirm report reveal show find rule state note admit"
) | _split_words("said found shown")
# The modifiers that govern only the next few tokens.
QUALIFIERS = _split_words(
    "supposed purported possible potential so-called would-be self-proclaimed nearly almost partly partially "
    "less fewer mock counterfeit"
)
# The words without which the next one means something else.
PREFIXES = _split_words("former prime north south east west vice deputy assistant shadow half")
# The words without which the previous one means something else: "rules out", "votes against", "$3 million".
SUFFIXES = _split_words(
    "out off down against hundred thousand million billion trillion mln bln bn crore lakh percent pct"
)
NAME_HOMONYMS = _split_words("may can hope ban bar little chance")

RETRACTIONS = NEGATIONS | MODALS | DENIALS | ATTITUDES | VERDICTS | _CONDITIONS | {"only"}
WIDE_SCOPE = (RETRACTIONS - {"only"}) | _ACCUSATIONS | _NONFACTIVES | _split_words("once until")
ALL = WIDE_SCOPE | QUALIFIERS | PREFIXES | SUFFIXES


def is_retraction(word: str) -> bool:
    """Return whether the normalized `word` may restrict or retract a claim."""
    return word in RETRACTIONS or word.endswith("n't")
