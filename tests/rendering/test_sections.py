"""The grouping of a summary's sentences by section, in Markdown and HTML output."""

from pathlib import Path

import lxml.html
from markdown_it import MarkdownIt

import nutgraf
from tests.helpers.cli import run_cli
from tests.helpers.data import generate_sentences
from tests.helpers.selection import generate_chapters


def test_markdown_and_html_group_long_summary_by_section():
    source = "# The coast\n\n" + generate_chapters("Ice", "Tides &lt;b>", "Wind").replace("# ", "## ")
    summary = nutgraf.summarize(nutgraf.read(source.encode()))
    expected = [(sentence.section, sentence.text) for sentence in summary.sentences]
    markdown, html = (
        run_cli("summarize", "--format", output_format, stdin=source).stdout
        for output_format in ("markdown", "html")
    )
    for page in (MarkdownIt().render(markdown), html):
        items = lxml.html.fromstring(page).iter("li")
        assert [(item.getparent().getprevious().text, item.text_content()) for item in items] == expected


def test_markdown_separates_equal_headings_of_merged_documents():
    for seed, filename in enumerate(["a.md", "b.md"]):
        Path(filename).write_text(f"# Summary\n\n{' '.join(generate_sentences(3, seed))}")
    result = run_cli("summarize", "a.md", "b.md", "--merge", "--sentences", 6, "--format", "markdown")
    headings = [line for line in result.stdout.split("\n") if line.startswith("##")]
    assert headings == ["## a.md: Summary", "## b.md: Summary"]
