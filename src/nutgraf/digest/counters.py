"""Remove live counters, such as comment counts and relative times, from the text of an item."""

import re

# A live counter is a metadata field that changes by itself. The patterns apply to one lowercase line.
_COUNTER_VALUE = r"-?\d++(?:[.,]\d++){0,4}+[km]?\+?"
_COUNTER_NOUN = r"(?:(?:comment|view|like|(?:up|down)?vote|point|share)s?|repl(?:y|ies))\b"
_LABELLED_COUNT = rf"(?:# ?)?{_COUNTER_NOUN}(?:: ?{_COUNTER_VALUE}| ?\({_COUNTER_VALUE}\))"
_RELATIVE_TIME = (
    r"(?:(?:posted|updated|published|submitted|edited|asked):? )?(?:by \S{1,40} )?(?:just now|"
    r"(?:about )?(?:\d++|an?|one) ?(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year)s?|[smhdw]) ago)"
)
_COUNTER = rf"(?:{_LABELLED_COUNT}|{_RELATIVE_TIME}|(?:{_COUNTER_VALUE}|no|one) {_COUNTER_NOUN})"
# "52 votes" inside a sentence is a claim, so counters must be delimited from the prose on both sides.
_COUNTER_RUN = re.compile(
    r"(?:^|(?<=[|·•(\[])|(?<=[.!?…\])] )"
    r"|(?<= [-–—] )(?!\S+ (?:vote|point)s?\.?$)"  # "Smith - 52 votes" is a result.
    rf"|(?<= )(?={_LABELLED_COUNT}|{_RELATIVE_TIME}$|\S+ (?:comments?|repl(?:y|ies))$))"
    rf" ?{_COUNTER}(?:(?:[ ,|·•–—-]{{1,3}}| and ){_COUNTER}){{0,7}}"
    r"(?: by \S{1,40})?(?=[)\]]? ?(?:$|[|·•])| [-–—] |\.(?: |$)| ?(?:…|\.\.\.))"
)
# A prefilter for `_COUNTER_RUN`, whose last keyword precedes a delimiter or a value. Separate patterns with
# a literal prefix are searched much faster than one alternation.
_COUNTER_HINTS = [
    re.compile(rf"{keyword}(?<![a-z]{keyword})[a-z]{{0,3}}(?: ?(?:[:.…()\]|·•\n]|$)| [-–—] | by )")
    for keyword in ("ago", "just now", *"comment repl view like vote upvote downvote point share".split())
]


def remove_counters(text: str) -> str:
    """Return `text` in lowercase and without live counters, such as "Points: 12" and "3 hours ago"."""
    lowercase_text = text.lower()
    hints = [hint for hint in _COUNTER_HINTS if hint.search(lowercase_text)]
    if not hints:
        return lowercase_text
    return "\n".join(
        [
            _COUNTER_RUN.sub("", line) if any(hint.search(line) for hint in hints) else line
            for line in lowercase_text.split("\n")
        ]
    )
