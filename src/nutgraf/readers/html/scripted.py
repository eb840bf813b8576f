"""Find the text that a page's scripts would show: streamed segments, hidden containers and embedded JSON."""

import html
import json
import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from nutgraf.document import BODY_KINDS
from nutgraf.readers.blocks import TextBlock, build_text_block, is_prose
from nutgraf.readers.html.layout import MAX_PROSE_LINK_DENSITY
from nutgraf.readers.markup import TextRun, extract_blocks, extract_runs
from nutgraf.utils.strings import replace_surrogates

_MAX_PLACEHOLDER_CHARS = 400  # More visible prose than this is an article.
_MIN_HIDDEN_LENGTH_RATIO = 4
_MIN_HIDDEN_PARAGRAPH_COUNT = 3
_MIN_UNMARKED_ARTICLE_CHARS = 200  # A shorter hidden text without <p> elements is a notice.
_MIN_EMBEDDED_LENGTH_RATIO = 2

# React writes a Suspense boundary as a <template> and a fallback, and sends its content later in the page.
_SUSPENSE_BOUNDARY_PATTERN = re.compile(
    r'<!--\$\?-->(<template id="([\w:-]{0,20})B:(\w{1,8})"></template>)(?:[^<]++|<(?!!--/?\$))*+<!--/\$-->'
)
_SEGMENT_ID_REGEX = r"[\w:-]{0,20}S:\w{1,8}"
_SEGMENT_ID_PATTERN = re.compile(f' id="({_SEGMENT_ID_REGEX})"')
_TEMPLATE_ID_PATTERN = re.compile(r"[BP](?=:\w+$)")
_LOADING_MESSAGE_PATTERN = re.compile(
    r"(?i)loading|loading\b[\w ]{0,20}(?:\.\.\.|…)|(?:loading\W{1,4})?please wait\b[\w ,]{0,40}[.…]{0,3}"
)
_HTML_TAG_PATTERN = re.compile(r"</(?:p|div|a|li)>|<br\b")


def remove_streaming_placeholders(text: str) -> str:
    """Return the HTML `text` without the fallback of each Suspense boundary whose content has arrived."""
    if "<!--$?-->" not in text:
        return text
    segment_ids = set(_SEGMENT_ID_PATTERN.findall(text))
    return _SUSPENSE_BOUNDARY_PATTERN.sub(
        lambda match: match[1] if f"{match[2]}S:{match[3]}" in segment_ids else match[0], text
    )


def insert_streamed_segments(tree: HtmlElement) -> None:
    """Move each hidden segment that React streamed into `tree` to the <template> that it replaces."""
    templates = {
        _TEMPLATE_ID_PATTERN.sub("S", template_id): template
        for template in tree.iter("template")
        if _TEMPLATE_ID_PATTERN.search(template_id := template.get("id", ""))
    }
    for segment in tree.xpath("//div[@hidden][@id]") if templates else ():
        template = templates.pop(segment.get("id"), None)
        if template is not None and segment not in template.iterancestors():
            segment.attrib.clear()
            segment.tag = "span"  # A boundary can be inside a sentence.
            template.addprevious(segment)


def extract_visible_runs(tree: HtmlElement) -> list[TextRun]:
    """Return the runs of `tree`, including a hidden article if the visible text is only a placeholder."""
    hidden_elements: list[HtmlElement] = []
    runs = extract_runs(tree, hidden_elements)
    if not hidden_elements:
        return runs
    body_runs = [
        run for run in runs if run.link_density < MAX_PROSE_LINK_DENSITY and run.block.kind in BODY_KINDS
    ]
    if _count_prose_characters([run.block for run in body_runs]) > _MAX_PLACEHOLDER_CHARS:
        return runs
    body_runs = [run for run in body_runs if not run.container.xpath("ancestor-or-self::footer")]
    visible_length = _count_prose_characters(
        [run.block for run in body_runs if not is_loading_message(run.block.text)]
    )
    has_article = visible_length and any(
        run.container.tag == "p" and run.container.getparent().tag in ("article", "main") for run in runs
    )
    container = max(hidden_elements, key=_count_hidden_characters)
    if has_article or (visible_length and len(container.xpath(".//p")) < _MIN_HIDDEN_PARAGRAPH_COUNT):
        return runs
    segments = [
        element for element in hidden_elements if re.fullmatch(_SEGMENT_ID_REGEX, element.get("id", ""))
    ]
    all_runs = extract_runs(tree, visible_elements={container, *segments})
    hidden_length = _count_prose_characters([run.block for run in all_runs]) - _count_prose_characters(
        [run.block for run in runs]
    )
    is_article = hidden_length > _MIN_HIDDEN_LENGTH_RATIO * visible_length and (
        container.find(".//p") is not None or hidden_length > _MIN_UNMARKED_ARTICLE_CHARS
    )
    return all_runs if is_article else runs


def is_loading_message(text: str) -> bool:
    """Return whether `text` is a placeholder such as "Loading…", which a script replaces."""
    return _LOADING_MESSAGE_PATTERN.fullmatch(text) is not None


def _count_hidden_characters(element: HtmlElement) -> int:
    """Return the number of characters in `element` outside links, scripts and style sheets."""
    texts = element.xpath(".//text()[not(parent::a or parent::script or parent::style)]", smart_strings=False)
    return sum([len(text.strip()) for text in texts])


def find_embedded_article(tree: HtmlElement, blocks: list[TextBlock]) -> list[TextBlock]:
    """Return the article that `tree` embeds as JSON, or an empty list unless `blocks` lack most of it."""
    body = max(_iterate_embedded_bodies(tree), key=len, default="")
    min_length = _MIN_EMBEDDED_LENGTH_RATIO * sum([len(block.text) for block in blocks])
    if len(body) <= min_length:
        return []
    if not _HTML_TAG_PATTERN.search(body):
        body = html.unescape(body)
    if _HTML_TAG_PATTERN.search(body):
        embedded_blocks = extract_blocks(body)
    else:
        embedded_blocks = [build_text_block(line, "prose") for line in body.splitlines() if line.strip()]
    return embedded_blocks if _count_prose_characters(embedded_blocks) > min_length else []


def _iterate_embedded_bodies(tree: HtmlElement) -> Iterator[str]:
    """Yield the schema.org article and review bodies in `tree`, and the thread that Discourse preloads."""
    for script in tree.iter("script"):
        if script.get("type") == "application/ld+json" and 'Body"' in (script.text or ""):
            yield from _find_json_strings(script.text, ("articleBody", "reviewBody"))
    for preloaded in tree.xpath("/html/body/div[@id='data-preloaded']/@data-preloaded"):
        topics = _find_json_strings(preloaded, ("topic_",))
        yield "".join(post for topic in topics for post in _find_json_strings(topic, ("cooked",)))


def _find_json_strings(text: str, key_prefixes: tuple[str, ...]) -> list[str]:
    """Return the strings in the JSON `text` whose key starts with one of `key_prefixes`, at any depth."""
    strings: list[str] = []

    def collect_strings(pairs: list[tuple[str, object]]) -> None:
        """Append the matching values among the `pairs` of one object."""
        strings.extend(
            value for key, value in pairs if key.startswith(key_prefixes) and isinstance(value, str)
        )

    try:
        json.loads(text, object_pairs_hook=collect_strings, strict=False)
    except ValueError, RecursionError:
        return []
    return [replace_surrogates(string) for string in strings]


def _count_prose_characters(blocks: list[TextBlock]) -> int:
    """Return the number of characters in the `blocks` that are sentences."""
    return sum([len(block.text) for block in blocks if block.kind in BODY_KINDS and is_prose(block.text)])
