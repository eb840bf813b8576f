"""HTML rendering with Jinja2: the template environment, and the page that shows summaries."""

import functools
import html
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from nutgraf.blocks import BlockKind
from nutgraf.rendering.summary import (
    DocumentSummary,
    format_explanation,
    format_location,
    get_unstated_speaker,
    replace_control_characters,
    split_at_matches,
    split_code_lines,
)
from nutgraf.summary import ELLIPSIS, Sentence

if TYPE_CHECKING:
    import jinja2

_SUMMARY_TEMPLATE = "summary.html"


class _RenderedBlock(NamedTuple):
    """A block of the document. Its `segments` are plain strings and selected sentences."""

    kind: BlockKind
    speaker: str | None
    segments: list[str | Sentence]


def render_html(results: Iterable[DocumentSummary]) -> Iterator[str]:
    """Render one self-contained HTML page.

    Args:
        results: The summaries. Each is followed by its document, in which its sentences are highlighted.

    Yields:
        Consecutive fragments of the page; nothing if `results` is empty.
    """
    article_count = 0
    for result in results:
        article_count += 1
        if article_count == 1:
            title = "Summaries" if result.is_one_of_many else result.title
            yield render_macro(_SUMMARY_TEMPLATE, "render_page_start", title=title)
        yield render_macro(
            _SUMMARY_TEMPLATE,
            "render_article",
            result=result,
            blocks=_split_into_blocks(result),
            anchor_prefix=f"d{article_count}-s",
            format_note=functools.partial(_format_note, result),
        )
    if article_count:
        yield render_macro(_SUMMARY_TEMPLATE, "render_page_end")


def render_macro(template_name: str, macro_name: str, **arguments: object) -> str:
    """Render a macro of a template.

    Args:
        template_name: The name of a file in this package's `templates` directory.
        macro_name: A macro that the file defines.
        **arguments: The macro's arguments. The template escapes any text that it inserts.

    Returns:
        The HTML.
    """
    macro = getattr(_load_environment().get_template(template_name).module, macro_name)
    return str(macro(**arguments))


@functools.cache
def _load_environment() -> jinja2.Environment:
    """Return the Jinja2 environment of all templates."""
    import jinja2  # Slow to import, and the other output formats do not need it.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nutgraf.rendering"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else replace_control_characters(str(value)),
    )
    environment.filters["escape_text"] = _escape_text
    environment.globals.update(split_at_matches=split_at_matches, ELLIPSIS=ELLIPSIS)
    return environment


def _escape_text(text: str, kind: BlockKind = "prose") -> Markup:
    """Escape `text` like autoescaping, but write quotes as `&quot;` and `&#x27;`, not as decimal codes.

    If `kind` is "code", line breaks and tabs stay.
    """
    if kind == "code":  # The added character keeps a final line break.
        return Markup(html.escape("\n".join(split_code_lines(f"{text}."))[:-1]))
    return Markup(html.escape(replace_control_characters(text)))


def _format_note(result: DocumentSummary, sentence: Sentence) -> str:
    """Return the note for `sentence`: its explanation or its matched interests, and its location."""
    reasons = format_explanation(result.document, sentence) if result.explain else ", ".join(sentence.matched)
    return "; ".join(filter(None, [reasons, format_location(sentence)]))


def _split_into_blocks(result: DocumentSummary) -> Iterator[_RenderedBlock]:
    """Yield the blocks of the document, with the summary's sentences as separate segments."""
    text = result.document.text
    sentences = deque(result.summary.sentences)
    for block in result.document.blocks:
        segments: list[str | Sentence] = []
        offset = block.start
        while sentences and sentences[0].start < block.end:
            sentence = sentences.popleft()
            segments += [text[offset : sentence.start], sentence]
            offset = sentence.end
        is_title = (
            block.kind == "heading" and block is result.document.blocks[0] and block.text == result.title
        )
        if segments or not is_title:  # The title is already above the summary.
            yield _RenderedBlock(
                block.kind, get_unstated_speaker(block), [*segments, text[offset : block.end]]
            )
