"""Markdown with its extensions, raw HTML and data URLs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import limits
from nutgraf.readers import markdown
from tests.helpers.documents import FARES_SENTENCE, FERRY_SENTENCE, read_blocks, read_document

DATA_URL = "data:image/png;base64," + "AbC+/9xyZq" * 500 + "=="


@pytest.mark.parametrize(
    "image",
    [f"![chart]({DATA_URL})", f"![chart][1]\n\n[1]: <{DATA_URL}>", f'<img src="{DATA_URL}">'],
    ids=len,
)
def test_read_markdown_excludes_base64_images_from_character_limit(monkeypatch, image):
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 400)
    assert (
        read_document(f"{FERRY_SENTENCE}\n\n{image}\n\n{FARES_SENTENCE}", "markdown").text
        == f"{FERRY_SENTENCE}\n\n{FARES_SENTENCE}"
    )


@given(st.lists(st.text("0aZ+/", min_size=99, max_size=102) | st.just("0" * 100), min_size=1, max_size=3))
def test_read_markdown_preserves_base64_in_prose(payloads):
    text = " and ".join(f"data:image/png;base64,{payload}" for payload in payloads)
    document = markdown.parse_document(f"---\ntitle: {text}\n---\n`{text}`")
    assert (document.title, document.text) == (text, text)


def test_read_markdown_parses_multiline_link_definition_after_line_100():
    source = (
        f"{FERRY_SENTENCE}\n"
        + "\n" * 200
        + '[a]:\n  /fares\n  "The\n  title"\n\nSee [the fares][a] for details.'
    )
    assert read_document(source, "markdown").text == f"{FERRY_SENTENCE}\n\nSee the fares for details."


@pytest.mark.parametrize(
    "source, expected",
    [
        ("See the [[beds/north|north bed]] and [[compost]].![[map.png]]", "See the north bed and compost."),
        ("It was cited.[[1]](https://example.org) Test `[[ -f a ]]`.", "It was cited.[1] Test [[ -f a ]]."),
        ("The matrix [[1, 2], [3, 4]] is square.", None),
        ("Run connect <address> or <select> with <file name> now.", None),
        ("Type <b> or <div>, if a<b and c>d.", None),
        ('Set <svg width="3"> on it, and end with </nav> there.', None),
        ("Press <kbd>Enter</kbd> to read <label>.", "Press Enter to read <label>."),
        ("It costs US$5-$10, or $$ at most, and $$ too.", None),
        ("The product $a*b*c_1$ is *small*.", "The product $a*b*c_1$ is small."),
        ("It takes ~5 hours and ~~no~~ fuel.", "It takes ~5 hours and fuel."),
        ("> [!NOTE]\n> It is late.", "It is late."),
    ],
)
def test_read_markdown_keeps_sentence_with_inline_extension(source, expected):
    blocks = read_blocks(f"{source}\n\n{FARES_SENTENCE}", "markdown")
    assert blocks == [("prose", expected or source), ("prose", FARES_SENTENCE)]


@pytest.mark.parametrize(
    "source, expected",
    [
        (
            "Open with <nav> now.\n\nEnd with </nav>.",
            [("prose", "Open with <nav> now."), ("prose", "End with </nav>.")],
        ),
        ("---\n\nNote: It is late.\n\n---", [("prose", "Note: It is late.")]),
        (f"[{FERRY_SENTENCE}](/ferry)\n\n[Home](/)", [("prose", FERRY_SENTENCE), ("boilerplate", "Home")]),
        ("## Fares {#fares}", [("heading", "Fares")]),
        (
            '!!! note "Tides"\n    It is late.\n\n    It is low.',
            [("heading", "Tides"), ("prose", "It is late."), ("prose", "It is low.")],
        ),
        (":::tip[Tides]\nIt is late.\n:::", [("heading", "Tides"), ("prose", "It is late.")]),
        (
            "```js\nimport a from 'a'\n:::\n  {% b %}\n```\n:::",
            [("code", "import a from 'a'\n:::\n  {% b %}")],
        ),
        ("{% highlight sh %}\nmake  all\n{% endhighlight %}", [("code", "make  all")]),
        ("$$\na_1 * b_1\n$$", [("code", "$$\na_1 * b_1\n$$")]),
        ("It is late.[^a]\n\n[^a]: By an hour.", [("prose", "It is late."), ("footnote", "By an hour.")]),
    ],
)
def test_read_markdown_classifies_block_extension(source, expected):
    assert read_blocks(f"{source}\n\n{FARES_SENTENCE}", "markdown") == [*expected, ("prose", FARES_SENTENCE)]


def test_read_markdown_keeps_text_after_unclosed_comment():
    assert FARES_SENTENCE in read_document(f"<!-- a\n\n{FARES_SENTENCE}", "markdown").text
