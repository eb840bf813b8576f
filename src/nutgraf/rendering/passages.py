"""Export of a summary or of answers, with the source and the location of each sentence."""

from nutgraf.rendering.summary import (
    DocumentSummary,
    escape_markdown,
    format_location,
    format_markdown_sections,
    replace_control_characters,
    split_code_lines,
)


def render_passages_markdown(
    result: DocumentSummary, heading: str, source: str | None, query: str | None
) -> str:
    """Render the sentences of `result`, in their given order, as Markdown.

    Args:
        result: The sentences and their document.
        heading: The title.
        source: The file name or URL to cite, if any.
        query: The question that the sentences answer, if any.

    Returns:
        The title, the source, the question and the list that `render_markdown` writes.
    """
    paragraphs = [f"# {escape_markdown(heading)}", *map(escape_markdown, _format_preamble(source, query))]
    return "\n\n".join([*paragraphs, "\n".join(format_markdown_sections(result))]) + "\n"


def render_passages_text(result: DocumentSummary, heading: str, source: str | None, query: str | None) -> str:
    """Render the same as `render_passages_markdown` as plain text, with one paragraph for each sentence."""
    paragraphs = ["\n".join(map(replace_control_characters, [heading, *_format_preamble(source, query)]))]
    for sentence in result.summary.sentences:
        location = replace_control_characters(format_location(sentence))
        lines = [*split_code_lines(sentence.display_text), *([f"({location})"] if location else [])]
        paragraphs.append(("\n" if sentence.kind == "code" else " ").join(lines))
    return "\n\n".join(paragraphs) + "\n"


def _format_preamble(source: str | None, query: str | None) -> list[str]:
    """Return a line for each of `source` and `query` that is not empty."""
    return [f"{label} {value}" for label, value in (("From", source), ("Question:", query)) if value]
