"""Recognition of a file that a digest was written to.

`read_previous_digest` must recognize every output of the renderers, so that `--output` may replace it. The
entire file must match, so a digest with added notes does not. When a format changes, its previous form must
still match, because a scheduled job replaces the file that the previous release wrote.
"""

import json
import re
from pathlib import Path

from nutgraf.digest.rendering import MUTE_COUNTS_PREFIX, MUTED_HEADING, parse_digest_feed
from nutgraf.errors import InputError

_MAX_PREVIOUS_DIGEST_BYTES = 100_000_000

_HEADING_PATTERN = r"Digest(?: for .+)?, [A-Z][a-z]+day \d{1,2} [A-Z][a-z]+ \d{4}"
_OVERVIEW_PATTERN = (
    r"(?:Nothing new\."
    r"|(?P<story_count>\d{1,9}) stor(?:y|ies), about \d+ min\.(?: [\d,]+ more did not fit\.)?)"
    rf"(?: {MUTE_COUNTS_PREFIX}.+ \([\d,]+\)\.)?"
)
_STORY_ID_PATTERN = r"[a-z2-7]{8}"
_RATING_COMMAND_PATTERN = r"nutgraf profile rate .+ up\|down ID"
_HTML_HEAD = """<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""

# For text, Markdown and HTML: the patterns of the header, of one story, and of the footer.
_LAYOUTS = [
    (
        rf"{_HEADING_PATTERN}\n{_OVERVIEW_PATTERN}\n",
        # The title is wrapped if standard output was a terminal.
        rf"\n ?\d+\. (?:.*\n    )*?.*\[{_STORY_ID_PATTERN}\]\n(?:(?:    |  - ).*+\n)++",
        rf"(?:\n{MUTED_HEADING}\n(?:  - .* \[{_STORY_ID_PATTERN}\]\n(?:    .*+\n)++)++)?"
        rf"(?:\nTo teach it: {_RATING_COMMAND_PATTERN}\n)?",
    ),
    (
        rf"# {_HEADING_PATTERN}\n\n{_OVERVIEW_PATTERN}\n",
        rf"\n## .*\n\n.* · `{_STORY_ID_PATTERN}`\n(?:\n(?:- .*+\n)++)?(?:\nSources: .*+\n)?",
        rf"(?:\n## {MUTED_HEADING}\n\n(?:- .* · `{_STORY_ID_PATTERN}`\n)++)?"
        rf"(?:\nTo teach it:\n\n    {_RATING_COMMAND_PATTERN}\n)?",
    ),
    (
        rf"{re.escape(_HTML_HEAD)}<title>{_HEADING_PATTERN}</title>\n"
        r"<style>[^<]*+</style>\n</head>\n<body>\n"
        rf'<h1>{_HEADING_PATTERN}</h1>\n<p class="note">{_OVERVIEW_PATTERN}</p>\n',
        r'<article>\n<h2 dir="auto">.*</h2>\n'
        rf'<p class="note">.* · <code>{_STORY_ID_PATTERN}</code></p>\n'
        r'<p dir="auto">.*</p>\n(?:<p class="note">Sources: .*</p>\n)?</article>\n',
        rf"(?:<article>\n<h2>{MUTED_HEADING}</h2>\n<ul>\n(?:<li .*</li>\n)++</ul>\n</article>\n)?"
        rf'(?:<footer class="note">To teach it: <code>{_RATING_COMMAND_PATTERN}</code></footer>\n)?'
        r"</body>\n</html>\n",
    ),
]

# The keys that every release writes, followed by those that an earlier digest may lack.
_JSON_DIGEST_KEYS = ("profile time minutes more stories problems".split(), ["muted", "muted_stories"])
_JSON_STORY_KEYS = (
    "id title link published feeds items why score rating text sentences".split(),
    ["reasons", "sources"],
)


def read_previous_digest(path: Path) -> bytes:
    """Read the file that a new digest is about to replace.

    Args:
        path: The output file.

    Returns:
        The file's content, which is empty if the file does not exist.

    Raises:
        InputError: If the file is neither blank nor a digest that nutgraf wrote, in any format.
        OSError: If the file exists and cannot be read.
    """
    if not path.exists():
        return b""
    if path.stat().st_size <= _MAX_PREVIOUS_DIGEST_BYTES:
        content = path.read_bytes()
        if not content.strip() or _is_digest(content):
            return content
    raise InputError(f"{path} is not an earlier digest: choose another name, or remove the file")


def _is_digest(content: bytes) -> bool:
    """Return whether `content` is a complete digest in one of the five formats."""
    try:
        text = content.decode().replace("\r\n", "\n")  # On Windows, lines end in CRLF.
    except UnicodeDecodeError:
        return False
    return (
        any(_matches_layout(text, *layout) for layout in _LAYOUTS)
        or _is_json_digest(text)
        or parse_digest_feed(content) is not None
    )


def _matches_layout(text: str, header_pattern: str, story_pattern: str, footer_pattern: str) -> bool:
    """Return whether `text` is a header, as many stories as the header states, and a footer."""
    match = re.match(header_pattern, text)
    if not match:
        return False
    story_regex = re.compile(story_pattern)
    for _ in range(int(match["story_count"] or 0)):
        match = story_regex.match(text, match.end())
        if not match:
            return False
    return re.compile(footer_pattern).fullmatch(text, match.end()) is not None


def _is_json_digest(text: str) -> bool:
    """Return whether `text` is one line of JSON with exactly the keys of a digest and its stories."""
    if not text.startswith('{"profile": ') or text.find("\n") != len(text) - 1:
        return False
    try:
        digest = json.loads(text)
    except ValueError, RecursionError:
        return False
    return (
        _has_keys(digest, *_JSON_DIGEST_KEYS)
        and isinstance(digest["stories"], list)
        and all(_has_keys(story, *_JSON_STORY_KEYS) for story in digest["stories"])
    )


def _has_keys(value: object, keys: list[str], later_keys: list[str]) -> bool:
    """Return whether `value` is a JSON object with exactly `keys`, or with `later_keys` after them."""
    return isinstance(value, dict) and list(value) in (keys, keys + later_keys)
