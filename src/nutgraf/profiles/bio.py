"""Extraction of likes and dislikes from a social-media bio.

The bio is normalized and split into clauses that each have one polarity. The topics of a clause are the
phrases that remain between its stop words and filler words.
"""

import functools
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from nutgraf.profiles.bio_languages import convert_foreign_sentences
from nutgraf.profiles.bio_words import (
    ACTIVITY_WORDS,
    DISCIPLINE_ROLE_NOUNS,
    FAN_NOUNS,
    FILLER_WORDS,
    GENERIC_WORDS,
    NON_TOPIC_WORDS,
    ROLE_NOUNS,
    TOPIC_IDIOMS,
    TOPIC_WORDS,
)
from nutgraf.profiles.repository import validate_bio
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import get_stop_words
from nutgraf.text.tokenizer import UNKNOWN_ID, hash_words
from nutgraf.text.topics import load_topic_model
from nutgraf.utils.arrays import Floats

_MAX_TAG_CHARS = 40
_MAX_WORD_CHARS = 40
_MAX_PHRASE_WORDS = 5  # A longer run of words is a list without commas.
_COMMON_WORD_IDF = 0.35  # A three-letter word in a hashtag must have a lower idf.
_HANDLE_CAPITALIZATION_RATE = 0.5
_NAME_CAPITALIZATION_RATE = 0.75
_MIN_TOPICALITY = 0.3
_NEIGHBOR_COUNT = 3
_TOPIC_SIMILARITY_MARGIN = 0.08

_NON_TOPIC_WHEN_ALONE = GENERIC_WORDS | NON_TOPIC_WORDS | ACTIVITY_WORDS
_DISLIKE_EMOJI = "🚫❌👎⛔"
_EMOJI_VARIATION_SELECTOR = "\ufe0f"

# Patterns for normalization.
_URL_OR_EMAIL = re.compile(
    r"(?<!\S)\S*(?:://|www\.)\S*|(?<![\w.+-])@?[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.-])(?!asp\.net|vb\.net)[\w-]+(?:\.[\w-]+)*"
    r"(?:\.(?:com|org|net|io|co|me|dev|ee|ly|tv|gg|social|blog|edu|uk|de|xyz|app|page|example)\b|\.[a-z]{2,}(?=/))"
    r"(?-i:(?<![A-Z][a-z])(?<![A-Z][a-z]{2}))(?:/\S*)?",
    re.IGNORECASE,
)
_BOILERPLATE = re.compile(
    r"""\b(?:
        (?:he|she|they|ze|xe|any)\s*/\s*(?:him|her|hers|them|they|he|she|all|zir|xem)(?:\s*/\s*\w+)?
      | (?:all\ )?(?:views|opinions|thoughts|tweets|posts|takes)\ (?:\w+\ ){0,3}?
            (?:own|mine|not|do\ not|don't|personal)\b[^.|!\n]*
      | (?:rts?|retweets?|reposts?|likes|follows)\s*(?:≠|!=|=/=|are\ not|aren't|is\ not|not)[^.|!\n]*
      | not\ (?:\w+\ )?advice | no\ (?:dms?|spam|drama|bots|filter|regrets|idea|worries|refunds|nonsense)
      | (?:business|booking|press|media|pr|work)\ (?:[ie]nquir\w+|contact|e-?mail)
      | (?:bookings?|press|mgmt|management|promos?|partnerships?)\s*:(?=\s*\|) | (?<=\w\ )turned(?=\ \w)
      | soft\ spot | big\ on | (?<=travel\ )bug
      | (?:use|discount|promo)\ code\b[^.|!\n]* | link\ in\ \w+ | hit\ the\ \w+ | turn\ on\ notifications
      | (?:by|at)\ (?:day|night|trade|training|heart|choice|birth) | day\ job | all\ things | on\ a\ mission
      | (?:one|a)\ \w+\ at\ a\ time | (?:spare|free|my)\ time | (?:full|part)[-\ ]time
      | (?:powered|fuell?ed)\ by | runs?\ on | in\ progress | est\.?\ \d+ | class\ of\ '?\d+
      | (?:black|brown|blue|purple)\ belt | season[-\ ]ticket(?:\ holder)? | \d+\ ?(?:yo|y/o|years?\ old)
      | carpe\ diem | long[-\ ]suffering | die[-\ ]hard\b(?=\ \w) | to\ the\ (?:core|bone|moon)
    )(?!\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_HANDLE = re.compile(r"(?<!\w)@(\w+)(?=\s*(\w*))")
_HASHTAG = re.compile(r"(?<![\w+])#(\w+)|(?<=\w)#(\w{2,})")
_CAMEL_CASE_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SYMBOL = re.compile(r"[^\w\s.,;:!?'&+#/()\"\-]")

# Patterns for clauses and their polarity.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\bSt)(?<!\bDr)\.(?:\s|$)|\.{2,}|(?<=[a-z]{3})\.(?=[A-Z][a-z])|[|!;()\r\n]|\s[-/]+\s"
    r"|\?(?!\s*(?i:no\b|nope|nah|not\ for\ me|never|hard\ pass))"
)
_NEGATION = r"(?:not|never|(?:do|does|ca|wo|could|is|are|ai)n'?t|cannot)"
# These cues precede the topic. The first alternative that matches is used, so "can't live without" is a like.
_LEADING_CUE = re.compile(
    rf"""\b(?:
      (?P<like>
          {_NEGATION}\ (?:get\ enough|live\ without|stop|resist|say\ no|miss\w*
              |far\ from|without|just|only|tired?)
        | when\ (?:i'?m\ |i\ am\ )?not\b[^,]{{0,40}}?(?=,|\ i\b|\ you) | (?:if|when)\ not
        | nothing\ (?:but|beats) | lov(?:e|es|ing)|adores?|enjoys?|likes?|prefers?|(?:yes|here)\ (?:to|for)
        | give\ me|into|obsessed|but|though|however|just|only|instead|rather|otherwise|interests|interested
        | always)
    | (?P<dislike>
          {_NEGATION}\ (?:(?:really|much|very|so|at\ all|that|remotely|even|been
                |an?|big|huge|the|biggest|ever)\ )*
              (?:into|interested|fan|keen|here\ (?:for|to)|likes?|liked|loves?|enjoy|care|stand|bear|abide|do
                |follow|want|watch|discuss|talk|ask|mention|send|show|tweet|post|read|bother\w*
                |get\ me\ started)
        | could\ (?:not\ )?care\ less | (?:no|zero|little)\ (?:interest|time|patience|fan|love)
        | hat(?:e(?!\ (?:speech|crimes?|groups?)\b)|es|ing|er\ of)|neither
        | dislikes?|loath\w+|detests?|despises?|avoid\w*|mut(?:e|es|ed|ing)|ignor\w+
        | (?:sick|tired|bored|weary|fed\ up|done|allergic|indifferent)\ (?:and\ tired\ )?(?:of|by|with|to)
        | so\ over|uninterested|(?:any|every)thing\ but|except|spare\ me|skip|enough\ (?:with|of|about)
        | keep\ (?:your|the)(?=[^,]{{1,40}}\ (?:away|out|off|to\ yourself))
        | steer\ clear|nothing\ (?:about|on) | no(?![-.]|\ ?\d|\ man's)|{_NEGATION}(?!\ an?\ |-|\ my\ ))
    | (?P<neutral>{_NEGATION}\ (?:an?|my)|anti(?!-money))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
# These cues follow the topic: "politics bores me".
_TRAILING_DISLIKE_CUE = re.compile(
    rf"""\b(?:bores?\ me|sucks?|hater|s[kc]eptic|leaves?\ me\ cold|free\ (?:zone|account|feed)
      | {_NEGATION}\ (?:really\ )?(?:interest|excite|appeal\ to)\ me
      | (?:is|are)\ (?:so\ )?(?:boring|overrated|a\ scam)
      | (?:(?:is|are)\ )?(?:just\ )?{_NEGATION}\ (?:my\ (?:thing|cup\ of\ tea|scene|jam)
          |for\ me|so\ much|welcome)
      | can\ (?:go|get|do\ one)\b.*
      | (?:no\ thanks?(?:\ you)?|nope|nah|hard\ pass|(?<!say\ )(?<=\w\ )(?-i:no))(?=\W*$)
    )\b|\?\s*(?:no|never)\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_ITEM_SEPARATOR = re.compile(
    r",(?!\s*(?:no\ thank|not\ so|not\ for|not\ my))|(?<!thing )(?=\bbut\b)", re.IGNORECASE
)
_VERTICAL_LIST = re.compile(r":[ \t\r]*((?:\n[^:\n]*\w[^:\n]*$)+)", re.MULTILINE)
_VERTICAL_LIST_ITEM = re.compile(r"\w[^\r\n|]*")
_CONJUNCTION = re.compile(r"\b(?:and|or|nor)\b|&", re.IGNORECASE)

# Patterns for the words of a clause.
_TOKEN = re.compile(r"""(?:\b[A-Z]\.){2,}|(?<![\w.])\.NET\b|\w(?:[^\s.,:/&?"+#'-]|[.&'-](?=\w))*[+#]*|\S""")
_AFFIX = re.compile(
    r"'(?:m|ve|ll|d|re)\b|-(?:based|born|obsessed|mad|loving|addicted|lover|bred|ish)\b|\b(?:ex|pro)-", re.I
)
_NUMBER = re.compile(r"[\d.,+-]+(?:st|nd|rd|th|x|k|m)?|x\d+")


def parse_bio(bio: object) -> tuple[list[str], list[str]]:
    """Return the liked topics and the disliked topics in `bio`. A topic that is both is only disliked.

    Raises:
        OptionError: If `bio` is not a string, is too long or is in an unsupported language.
    """
    normalized_bio = _normalize_bio(validate_bio(bio))
    extractor = _TopicExtractor(normalized_bio)
    likes: list[str] = []
    dislikes: list[str] = []
    for clause, is_like in _split_clauses(convert_foreign_sentences(_join_vertical_lists(normalized_bio))):
        (likes if is_like else dislikes).extend(extractor.extract_topics(clause))
    dislike_keys = set(map(str.casefold, dislikes))
    return [topic for topic in likes if topic.casefold() not in dislike_keys], dislikes


def _normalize_bio(bio: str) -> str:
    """Return `bio` with URLs, boilerplate, handles, hashtags and emoji replaced by words or separators."""
    # NFKC converts the "fancy fonts" of profile pages to ordinary letters.
    bio = unicodedata.normalize("NFKC", bio).replace("’", "'")
    bio = _BOILERPLATE.sub(" , ", _URL_OR_EMAIL.sub(" | ", bio))
    bio = _HANDLE.sub(_replace_handle, bio)
    bio = _HASHTAG.sub(lambda match: f" , {_split_tag(match[1] or match[2])} , ", bio)
    return _SYMBOL.sub(_replace_symbol, bio)


def _replace_symbol(match: re.Match[str]) -> str:
    """Return a separator for a symbol, with a cue for a dislike emoji. A combining mark is unchanged."""
    symbol = match[0]
    if unicodedata.category(symbol) in ("Mn", "Mc") and symbol != _EMOJI_VARIATION_SELECTOR:
        return symbol
    return " | not into " if symbol in _DISLIKE_EMOJI else " | "


def _replace_handle(match: re.Match[str]) -> str:
    """Return the words of a handle that is a topic, or else a separator: most are people or employers."""
    handle, next_word = match.groups()
    table = load_embedding_table()
    token_id = table.get_token_id(handle)
    is_known_name = (
        token_id != UNKNOWN_ID and table.capitalization_rates[token_id] > _HANDLE_CAPITALIZATION_RATE
    )
    return f" , {_split_tag(handle)} " if is_known_name or next_word.lower() in FAN_NOUNS else " , "


def _split_tag(tag: str) -> str:
    """Return a hashtag or handle with spaces between its words: two in MachineLearning, one in PyTorch."""
    table = load_embedding_table()
    if table.get_token_id(tag) != UNKNOWN_ID or len(tag) > _MAX_TAG_CHARS or not tag.isascii():
        return tag
    parts = _CAMEL_CASE_PART.findall(tag)
    if len(parts) == 1:
        return " ".join(_segment_tag(tag)) or tag
    are_words = all(
        table.get_token_id(part) != UNKNOWN_ID or part.isdigit() or len(part) > 3 for part in parts
    )
    return " ".join(parts) if are_words and len(parts[0]) > 1 else tag


def _segment_tag(tag: str) -> list[str]:
    """Return the segmentation of `tag` into the fewest and most common known words, or [] if it has none."""
    table = load_embedding_table()
    # For each end offset: the lowest cost of a segmentation of `tag[:end]`, and its words.
    segmentations: dict[int, tuple[float, list[str]]] = {0: (0, [])}
    for end in range(3, len(tag) + 1):
        for start, (cost, words) in list(segmentations.items()):
            word = tag[start:end]
            token_id = table.get_token_id(word)
            idf = table.idf.item(token_id)
            if token_id != UNKNOWN_ID and len(word) >= (3 if idf < _COMMON_WORD_IDF else 4):
                candidate = cost + 1 + idf, [*words, word]
                segmentations[end] = min(segmentations.get(end, candidate), candidate)
    return segmentations[len(tag)][1] if len(tag) in segmentations else []


def _join_vertical_lists(bio: str) -> str:
    """Return `bio` with each list that has one item on each line as a comma-separated list."""
    return _VERTICAL_LIST.sub(lambda match: ": " + ", ".join(_VERTICAL_LIST_ITEM.findall(match[1])), bio)


def _split_clauses(bio: str) -> Iterator[tuple[str, bool]]:
    """Yield each clause of `bio` and whether it is a like. A neutral one ("not a doctor") is omitted."""
    for sentence in _SENTENCE_END.split(bio):
        for clause, polarity in _assign_polarities(sentence):
            if polarity != "neutral":
                yield clause, polarity == "like"


def _assign_polarities(sentence: str) -> Iterator[tuple[str, str]]:
    """Yield each clause of `sentence` with its polarity: "like", "dislike" or "neutral"."""
    polarity, cue_starts_list = "like", False
    items = [item for item in _ITEM_SEPARATOR.split(sentence) if item.strip()]
    for item_index, item in enumerate(items):
        # "Hate golf, darts" is a list of dislikes, but "Cats, no politics, hiking" has only one.
        continues_list = cue_starts_list or any(map(_CONJUNCTION.search, items[item_index : item_index + 3]))
        if polarity == "neutral" or not continues_list or item.split()[-1].lower() in FAN_NOUNS:
            polarity = "like"
        if trailing_cue := _TRAILING_DISLIKE_CUE.search(item):
            item, polarity = item[: trailing_cue.start()], "dislike"
        offset = 0
        for cue in _LEADING_CUE.finditer(item):
            yield item[offset : cue.start()], polarity
            polarity, offset = str(cue.lastgroup), cue.end()
            cue_starts_list = item_index == 0 or item.startswith(":", offset)
        yield item[offset:], polarity
        if trailing_cue:
            polarity = "like"


class _TopicExtractor:
    """Extracts topics from the clauses of `bio`."""

    def __init__(self, bio: str) -> None:
        self._is_uppercase = bio.isupper()

    def extract_topics(self, clause: str) -> Iterator[str]:
        """Yield the topics in `clause`. A job title yields one topic."""
        tokens = _merge_idioms(_TOKEN.findall(_AFFIX.sub(",", clause)))
        for words in self._split_at_filler(tokens):
            while len(words) > 1 and (words[0].lower() in ACTIVITY_WORDS or _NUMBER.fullmatch(words[0])):
                words = words[1:]
            phrases = [words] if len(words) <= _MAX_PHRASE_WORDS else [[word] for word in words]
            for phrase in phrases:
                if self._has_topic_as_field(phrase):
                    yield " ".join(phrase[:-1])
                elif any(map(self._is_topic, phrase)):
                    yield " ".join(phrase)

    def _has_topic_as_field(self, phrase: list[str]) -> bool:
        """Return whether `phrase` is a topic and a role, as "yoga teacher" is and "civil engineer" is not."""
        *field_words, role = phrase
        if role.lower() in DISCIPLINE_ROLE_NOUNS:
            model, field = load_topic_model(), " ".join(field_words)
            return model.resolve_name(field) is not None and not model.is_ambiguous_name(field)
        return role.lower() in ROLE_NOUNS and any(map(self._is_topic, field_words))

    def _split_at_filler(self, tokens: list[str]) -> Iterator[list[str]]:
        """Yield the runs of `tokens` between filler. A run may contain "of": "Lord of the Rings"."""
        words: list[str] = []
        connectors: list[str] = []
        for token in [*tokens, "."]:
            if words and [*connectors, token.lower()] in (["of"], ["of", "the"]):
                connectors.append(token.lower())
                continue
            if self._is_filler(token):
                if words:
                    yield words
                words = []
            elif connectors and not self._is_one_phrase(words[-1], token):
                yield words
                words = [token]
            else:
                words = [*words, *connectors, token]
            connectors = []

    def _is_one_phrase(self, left_word: str, right_word: str) -> bool:
        """Return whether `left_word` + "of" + `right_word` is one phrase, such as "history of science"."""
        has_same_case = left_word[0].isupper() == right_word[0].isupper()
        return has_same_case and (self._is_topic(left_word) or left_word.lower() in ("university", "house"))

    def _is_filler(self, token: str) -> bool:
        """Return whether `token` is a stop word, a filler word or punctuation."""
        base_form = token.lower().removesuffix("'s")
        if base_form in get_stop_words("en"):  # "US" and "IT" are not "us" and "it".
            return self._is_uppercase or token not in ("US", "IT", "WHO")
        is_word = any(map(str.isalnum, token)) and len(token) <= _MAX_WORD_CHARS
        return not is_word or base_form in FILLER_WORDS or base_form.removesuffix("s") in FILLER_WORDS

    def _is_topic(self, word: str) -> bool:
        """Return whether `word`, which may be an idiom, is a topic without any other word."""
        lowercase_word, table = word.lower(), load_embedding_table()
        if lowercase_word in TOPIC_WORDS or " " in word or word in ("Go", "R", "C", "IT"):
            return True
        if len(word) < 2 or _NUMBER.fullmatch(lowercase_word):
            return False
        if {lowercase_word, lowercase_word.removesuffix("s")} & _NON_TOPIC_WHEN_ALONE:
            return False
        if "-" in word:
            return any(self._is_topic(part) and not self._is_filler(part) for part in word.split("-"))
        token_id = table.get_token_id(word)
        if token_id == UNKNOWN_ID or table.capitalization_rates[token_id] > _NAME_CAPITALIZATION_RATE:
            return True
        if lowercase_word.endswith(("ly", "ed")) or table.topicality[token_id] < _MIN_TOPICALITY:
            return False
        # A word that is in no list is classified by its nearest neighbors in the two lists.
        vector = table.get_vectors(np.array([token_id]))[0]
        topic_similarity = _compute_neighbor_similarity(vector, TOPIC_WORDS)
        return (
            topic_similarity
            > _compute_neighbor_similarity(vector, NON_TOPIC_WORDS) - _TOPIC_SIMILARITY_MARGIN
        )


def _merge_idioms(tokens: list[str]) -> list[str]:
    """Return `tokens` with the words of each of `TOPIC_IDIOMS` joined into one token."""
    merged_tokens, index = [], 0
    while index < len(tokens):
        ngrams = (tokens[index : index + size] for size in (4, 3, 2))
        words = next((ngram for ngram in ngrams if " ".join(ngram).lower() in TOPIC_IDIOMS), [tokens[index]])
        merged_tokens.append(" ".join(words))
        index += len(words)
    return merged_tokens


def _compute_neighbor_similarity(vector: Floats, words: frozenset[str]) -> float:
    """Return the mean cosine similarity of `vector` to its nearest neighbors among `words`."""
    return float(np.sort(_embed_words(words).dot(vector))[-_NEIGHBOR_COUNT:].mean())


@functools.cache
def _embed_words(words: frozenset[str]) -> Floats:
    """Return the embeddings of `words`, shape (n_words, embedding_dim)."""
    table = load_embedding_table()
    return table.get_vectors(table.get_token_ids(hash_words(words)))
