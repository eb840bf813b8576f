"""Extract the typed blocks of HTML. The web page, EPUB, Markdown, DOCX and e-mail readers share this."""

from lxml.html import HtmlElement

from nutgraf.readers.blocks import TextBlock
from nutgraf.readers.markup.parsing import HtmlCounter, parse_html, parse_xhtml
from nutgraf.readers.markup.runs import TextRun, classify_link_runs, extract_runs

__all__ = [
    "HtmlCounter",
    "TextRun",
    "classify_link_runs",
    "extract_blocks",
    "extract_runs",
    "extract_tree_blocks",
    "parse_html",
    "parse_xhtml",
]


def extract_blocks(text: str, counter: HtmlCounter | None = None) -> list[TextBlock]:
    """Extract all visible blocks of HTML that is not a page of a site, such as an e-mail body.

    Args:
        text: An HTML document or fragment.
        counter: The counter that enforces the HTML limits. The default is a new one.

    Returns:
        The blocks, in document order.

    Raises:
        InputError: If `text` is over a limit.
    """
    return extract_tree_blocks(parse_html(text, counter))


def extract_tree_blocks(tree: HtmlElement) -> list[TextBlock]:
    """Return all visible blocks of `tree`, or raise `InputError` if the text is over the character limit."""
    return classify_link_runs(extract_runs(tree))
