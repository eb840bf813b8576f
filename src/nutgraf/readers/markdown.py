"""Read Markdown by rendering it to HTML."""

import html
import re
import sys
import textwrap

import pyromark

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.readers.blocks import assemble_document
from nutgraf.readers.markup import HtmlCounter, extract_tree_blocks, parse_xhtml
from nutgraf.utils.strings import has_alphanumeric, normalize_line_ends

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_SUBSCRIPT  # Without it, single tildes strike text through.
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_MATH
)
_INLINE_MARKUP_CHARACTERS = "*_`[<&\\~"
_VOID_TAGS = frozenset("area br col embed hr img input link meta source track wbr".split())
_OPTIONAL_END_TAGS = frozenset("dd dt li p tbody td th thead tr".split())
# An element that hides nothing if it stays open.
_OPEN_ENDED_TAGS = frozenset(
    "b blockquote body center details div dl em font html i ol span strong u ul".split()
)
_RAW_TEXT_TAGS = frozenset("iframe plaintext script style textarea title xmp".split())

_CONTAINER_MARKERS_PATTERN = re.compile(r"(?:[ \t]*+(?:>|(?:[-+*]|\d{1,9}[.)])(?![^ \t]))){0,100}+")
_TABLE_DELIMITER_ROW_PATTERN = re.compile(r"[ \t:|]*+-[ \t:|-]*+")
_FRONT_MATTER_PATTERN = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?!\n++[A-Z])(?=\s*(?:#.*\n\s*)*[\w-]+ *[:=])"
    r"(?P<fields>(?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)"
)
_TITLE_FIELD_PATTERN = re.compile(r"""^title *[:=] *["']?(.+?)["']?$""", re.MULTILINE | re.IGNORECASE)
_BASE64_URL_PATTERN = re.compile(
    r"""(data:(?:(?<=[(<"']data:)|(?<=\]: data:))[\w/+.-]{1,40};base64,)[A-Za-z0-9+/]{100,}+"""
)
# Extensions of site generators that occupy whole lines. Fenced code is matched in order to skip it.
_BLOCK_EXTENSION_PATTERN = re.compile(
    r"""\n(?:
        [ \t]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)(?:.*+\n(?![ \t]*+(?P=fence)))*+.*+(?:\n.*+)?
      | (?:!!!|\?\?\?\+?)\ [\w\ -]++(?:"(?P<admonition_title>.*)")?[ \t]*+(?P<body>(?:\n++(?:\ {4}|\t).*+)*+)
      | :{3,}+\ ?(?:\{.*\}|[\w-]*+)[\[\ ]?(?P<container_title>.*?)\]?(?=\n)
      | \{%-?\ *+(?:end)?(?P<highlight>highlight)\b.*+
      | import\ .{1,300}\ from\ ["'][^"'\n]*+["'];?(?=\n)
    )""",
    re.VERBOSE,
)
# Inline extensions, as they appear in the HTML. Code is matched in order to skip it.
_INLINE_EXTENSION_PATTERN = re.compile(
    r"""<code[ >](?:[^<]++|<(?!/code>))*+
      | <span\ class="math\ math-(?P<math_style>inline|display)">(?P<tex>[^<]*+)</span>
      | \[\[(?:[^\[\]|<\n]{1,200}+\|)?(?P<link_text>[^\s\[\]|<][^\[\]|<\n]{0,200}+)\]\]
      | !\[\[[^\[\]<\n]{1,200}+\]\]                          # embedded file
      | \[(?<=<blockquote>\n<p>\[)![A-Za-z]{1,20}\][+-]?     # alert type
      | \{%[^%\n]{0,300}+%\} | \{\{&lt;[^{}\n]{0,300}+\}\}   # template tag
      | \{:?\ ?[\#.][\w\ .\#-]{1,200}+\}(?=</h|</p>)         # attribute list
    """,
    re.VERBOSE,
)
_INLINE_EXTENSION_MARKERS = ('class="math', "[[", "[!", "{%", "{{", "{#", "{:", "{.", "{ #")
_DISPLAY_FORMULA_PATTERN = re.compile(r'<p>(<span class="math math-display">[^<]*+</span>)</p>')
_TAG_NAME_PATTERN = re.compile(r"</?([A-Za-z][\w-]*+)[\s>]")
# The end of a paragraph, or any tag other than those that Markdown itself generates in large numbers.
_TAG_PATTERN = re.compile(r"<(?:/p>|(/?)(?!(?:p|li|t[dhr])>)([A-Za-z][\w-]*+)((?:\s[^<>]*+)?)>)")


def parse_document(text: str) -> Document:
    """Return the blocks of the Markdown `text`, with the title from its front matter.

    Raises:
        InputError: If `text` is over a limit.
    """
    text = _BASE64_URL_PATTERN.sub(r"\1", normalize_line_ends(text).replace("\0", ""))
    _check_limits(text)
    if not has_alphanumeric(text):
        return Document("")
    title = None
    if front_matter := _FRONT_MATTER_PATTERN.match(text):
        text = text[front_matter.end() :]
        if title_field := _TITLE_FIELD_PATTERN.search(front_matter["fields"]):
            title = title_field[1].strip()
    counter = HtmlCounter(max_elements=sys.maxsize)  # `_check_limits` has already bounded the element count.
    markup = f"<html><body>{_render_html(text)}</body></html>".encode(errors="replace")
    (tree,) = parse_xhtml([markup], counter, "utf-8")
    return assemble_document(extract_tree_blocks(tree), title)


def _render_html(text: str) -> str:
    """Return the HTML for the Markdown `text`, which may use the extensions of wikis and site generators."""
    markup = _PARSER.html(_BLOCK_EXTENSION_PATTERN.sub(_convert_block_extension, f"\n{text}\n"))
    if tag_names := set(map(str.lower, _TAG_NAME_PATTERN.findall(text))) - _VOID_TAGS - _OPTIONAL_END_TAGS:
        markup = _escape_mentioned_tags(markup, tag_names)
    if (comment_start := markup.find("<!--", markup.rfind("-->") + 1)) >= 0:  # It would hide all the rest.
        markup = markup[:comment_start] + markup[comment_start:].replace("<!--", "&lt;!--")
    if any(marker in markup for marker in _INLINE_EXTENSION_MARKERS):
        markup = _DISPLAY_FORMULA_PATTERN.sub(r"<pre>\1</pre>", markup)
        markup = _INLINE_EXTENSION_PATTERN.sub(_convert_inline_extension, markup)
    return markup


def _convert_block_extension(match: re.Match[str]) -> str:
    """Return the CommonMark for a `match` of `_BLOCK_EXTENSION_PATTERN`."""
    if match["fence"]:
        return match[0]
    if match["highlight"]:
        return "\n```"
    title = match["admonition_title"] or match["container_title"]
    heading = f"\n###### {title}" if title else ""
    return f"\n{heading}\n{textwrap.dedent(match['body'] or '')}\n"


def _convert_inline_extension(match: re.Match[str]) -> str:
    """Return the HTML for a `match` of `_INLINE_EXTENSION_PATTERN`."""
    if match["math_style"]:  # The delimiters stay, because they may be the signs of two prices.
        delimiter = "$" if match["math_style"] == "inline" else "$$"
        return f"{delimiter}{match['tex']}{delimiter}"
    return match[0] if match[0].startswith("<code") else match["link_text"] or ""


def _escape_mentioned_tags(markup: str, tag_names: set[str]) -> str:
    """Escape the tags of `markup` with one of `tag_names` that are words of a sentence, as in "ping <host>".

    Such a tag has no counterpart, or it follows a word and its end tag is in another paragraph, or it starts
    raw text there. Unescaped, it could hide what follows it.
    """
    open_tags: dict[str, list[re.Match[str]]] = {name: [] for name in tag_names}
    mentioned_tags: list[re.Match[str]] = []
    paragraph_end = -1  # of the last paragraph before the current tag
    for tag in _TAG_PATTERN.finditer(markup):
        name = (tag[2] or "").lower()
        if not name:
            paragraph_end = tag.start()
        elif name not in open_tags or tag[3].endswith("/"):
            pass
        elif not tag[1]:
            is_raw_text = name in _RAW_TEXT_TAGS and _follows_word(tag)
            (mentioned_tags if is_raw_text else open_tags[name]).append(tag)
        elif not open_tags[name]:
            if _follows_word(tag) and markup[tag.start() - 1] == " ":
                mentioned_tags.append(tag)
        else:
            start_tag = open_tags[name].pop()
            is_split = start_tag.start() < paragraph_end and name not in _OPEN_ENDED_TAGS
            if is_split and _follows_word(start_tag) and _follows_word(tag):
                mentioned_tags += [start_tag, tag]
    mentioned_tags += [
        tag
        for name, tags in open_tags.items()
        for tag in tags
        if name in _RAW_TEXT_TAGS or _follows_word(tag) or not ("=" in tag[3] or name in _OPEN_ENDED_TAGS)
    ]
    segments, offset = [], 0
    for tag in sorted(mentioned_tags, key=re.Match.start):
        segments += [markup[offset : tag.start()], html.escape(tag[0])]
        offset = tag.end()
    return "".join([*segments, markup[offset:]])


def _follows_word(tag: re.Match[str]) -> bool:
    """Return whether a letter, with at most one space, precedes `tag`."""
    return tag.string[max(tag.start() - 2, 0) : tag.start()].rstrip(" ")[-1:].isalpha()


def _check_limits(text: str) -> None:
    """Raise `InputError` if a count that determines the time or memory to parse `text` is over its limit."""
    limits.check_count(len(text), limits.MAX_CHARACTERS, "characters of Markdown")
    limits.check_count(text.count("\n"), limits.MAX_MARKDOWN_LINES, "lines of Markdown")
    markup_count = sum(map(text.count, _INLINE_MARKUP_CHARACTERS))
    limits.check_count(
        markup_count, limits.MAX_MARKDOWN_MARKUP, f"markup characters ({_INLINE_MARKUP_CHARACTERS})"
    )
    _check_block_count(text)


def _check_block_count(text: str) -> None:
    """Raise `InputError` if an upper bound on the block count of `text` is over the limit."""
    block_count = quote_depth = column_count = 0
    for line in text.split("\n"):
        if not line.strip(" \t"):  # A quote or table extends to a blank line, even over unmarked lines.
            quote_depth = column_count = 0
            continue
        markers = match[0] if (match := _CONTAINER_MARKERS_PATTERN.match(line)) else ""
        quote_depth = max(quote_depth, markers.count(">"))
        list_depth = len(markers.replace(">", " ").split())
        if "|" in line and _TABLE_DELIMITER_ROW_PATTERN.fullmatch(line, len(markers)):
            column_count = max(column_count, line.strip(" \t|").count("|") + 1)
        block_count += max(column_count, 1) + quote_depth + list_depth
        if block_count > limits.MAX_MARKDOWN_BLOCKS:
            unit = "Markdown blocks (text lines, list items, quote levels and table cells)"
            raise limits.build_count_error(block_count, limits.MAX_MARKDOWN_BLOCKS, unit, is_partial=True)
