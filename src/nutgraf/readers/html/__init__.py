"""Read the main content of a web page."""

from lxml.html import HtmlElement

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.blocks import (
    assemble_document,
    normalize_whitespace,
    parse_preformatted_prose,
)
from nutgraf.readers.html.content import select_main_content
from nutgraf.readers.html.scripted import (
    extract_visible_runs,
    find_embedded_article,
    insert_streamed_segments,
    is_loading_message,
    remove_streaming_placeholders,
)
from nutgraf.readers.markup import HtmlCounter, classify_link_runs, parse_html
from nutgraf.utils.strings import has_alphanumeric


def parse_document(text: str) -> Document:
    """Return the main content of the HTML page `text`.

    Raises:
        InputError: If the page has no text, or is over a limit.
    """
    counter = HtmlCounter()
    tree = parse_html(remove_streaming_placeholders(text), counter)
    unit = "HTML elements in one line or table row"
    limits.check_count(counter.max_inline_count, limits.MAX_PAGE_INLINE_ELEMENTS, unit)
    insert_streamed_segments(tree)

    runs = extract_visible_runs(tree)
    limits.check_count(len(runs), limits.MAX_PAGE_PARAGRAPHS, "paragraphs")
    main_heading = next((run.block.text for run in runs if run.container.tag == "h1"), "")
    title = _find_title(tree, main_heading)
    if any(has_alphanumeric(run.block.text) for run in runs):
        runs = select_main_content(tree, runs)
    blocks = parse_preformatted_prose(classify_link_runs(runs))
    blocks = find_embedded_article(tree, blocks) or blocks
    if next(tree.iter("script", "template"), None) is not None:
        blocks = [block for block in blocks if block.kind != "prose" or not is_loading_message(block.text)]
    if not blocks:
        raise InputError(
            "the page has no prose: if scripts render the text, "
            "save the page from a browser and open the file"
        )
    return assemble_document(blocks, title)


def _find_title(tree: HtmlElement, main_heading: str) -> str:
    """Return the title of the page `tree`, whose first <h1> element has the text `main_heading`."""
    open_graph_title = normalize_whitespace(tree.xpath("string(//meta[@property='og:title']/@content)"))
    head_title = normalize_whitespace(tree.xpath("string(/html/head/title)"))
    if main_heading and main_heading in head_title:  # The <title> element usually adds the site name.
        head_title = main_heading
    return open_graph_title or head_title or main_heading
