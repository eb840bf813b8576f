"""`nutgraf mcp`, with the real MCP client."""

import asyncio
import io
import os

import pytest
from mcp import Client, StdioServerParameters
from reportlab.pdfgen.canvas import Canvas

import nutgraf
from nutgraf.cli import serve
from nutgraf.integrations.documents import DocumentStore
from nutgraf.integrations.mcp import create_server
from tests.helpers.cli import COMMAND
from tests.helpers.encoders import write_tokenizer
from tests.helpers.web import BANK, NEWS, TIDAL, run_mock_site

QUERY = "How many homes does the array supply?"
ANSWER = "The array now supplies about two thousand homes with renewable energy."
MARKDOWN = f"# Rates\n\n{NEWS[BANK]}\n\n# Power\n\n{NEWS[TIDAL]}\n"


def call_tools(server, *calls):
    """Return the result of each of `calls`, a tool's name and arguments, in one session with `server`."""

    async def run_session():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(run_session())


def build_pdf(*page_texts):
    """Return a PDF with one line of `page_texts` on each page."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    for text in page_texts:
        canvas.drawString(60, 500, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def test_mcp_command_serves_files_urls_and_texts_on_stdio(tmp_path, site, article, article_file):
    root = tmp_path / "root"
    root.mkdir()
    (root / "report.pdf").write_bytes(
        build_pdf("The central bank left interest rates unchanged.", "", ANSWER)
    )
    arguments = [
        "mcp",
        f"--root={root}",
        f"--allow-host={site.host}",
        f"--tokenizer={write_tokenizer(tmp_path)}",
    ]
    with run_mock_site() as private_site:
        redirect_url = site.add_page("/moved", status=302, Location=private_site.add_page("/a.txt", article))
        from_file, from_url, from_text, outside_root, redirected = call_tools(
            StdioServerParameters(command=COMMAND, args=arguments, env=dict(os.environ)),
            ("query", {"path": "report.pdf", "query": QUERY, "sentences": 1}),
            ("query", {"url": site.add_page("/a.md", MARKDOWN), "query": QUERY, "tokens": 12}),
            ("summarize", {"text": article, "interests": ["Norway"], "sentences": 2}),
            ("summarize", {"path": str(article_file)}),
            ("summarize", {"url": redirect_url}),
        )
        assert private_site.request_log == []
    assert (
        from_file.content[0].text
        == f"[page 3] {ANSWER}\n[Not read, because they are blank or scanned: pages 2]"
    )
    assert from_file.structured_content["sentences"][0]["page"] == 3
    assert from_file.structured_content["pages_without_text"] == [2]
    assert from_url.content[0].text == f"[section: Power] {ANSWER}"
    assert from_text.content[0].text == nutgraf.summarize(article, interests="Norway", sentences=2).text
    assert outside_root.is_error and "outside the directories" in outside_root.content[0].text
    assert redirected.is_error and "private address" in redirected.content[0].text


def test_mcp_command_rejects_invalid_option_before_serving():
    with pytest.raises(nutgraf.ModelError, match=r"unknown encoder './missing'"):
        serve.mcp.main(["--encoder=./missing"], standalone_mode=False)


def test_query_tool_returns_speaker_and_seconds(tmp_path):
    cues = [
        f"00:0{minute}:00.000 --> 00:0{minute}:05.000\n<v {speaker}>{text}\n"
        for minute, (speaker, text) in enumerate([("Ada", "Welcome to the meeting."), ("Bo", ANSWER)])
    ]
    (tmp_path / "call.vtt").write_text("\n".join(["WEBVTT\n", *cues]))
    arguments = {"path": "call.vtt", "query": QUERY, "sentences": 1}
    (result,) = call_tools(create_server(DocumentStore([tmp_path])), ("query", arguments))
    assert result.content[0].text == f"[speaker: Bo; at 60 s] {ANSWER}"
    assert {"speaker": "Bo", "seconds": 60, "kind": "prose"}.items() <= result.structured_content[
        "sentences"
    ][0].items()


def test_query_tool_reports_that_nothing_reaches_min_score():
    answered, unanswered = call_tools(
        create_server(DocumentStore([])),
        *[
            ("query", {"text": MARKDOWN, "query": query, "min_score": 0.2})
            for query in (QUERY, "Who wrote Carmen?")
        ],
    )
    assert answered.content[0].text == f"[section: Power] {ANSWER}"
    assert (unanswered.is_error, unanswered.structured_content["sentences"]) == (False, [])


@pytest.mark.parametrize(
    "arguments, message_part",
    [
        ({"query": QUERY}, "exactly one of path, url and text"),
        ({"query": QUERY, "text": ANSWER, "path": "a.txt"}, "exactly one of path, url and text"),
        ({"query": QUERY, "path": "a.txt"}, "--root"),
        ({"query": " ", "text": ANSWER}, "at least one word"),
        ({"query": QUERY, "text": ANSWER, "words": 0}, "words"),
        ({"query": QUERY, "text": ANSWER, "tokens": 9}, "--tokenizer"),
    ],
)
def test_query_tool_reports_invalid_arguments(arguments, message_part):
    (result,) = call_tools(create_server(DocumentStore([])), ("query", arguments))
    assert result.is_error and message_part in result.content[0].text
