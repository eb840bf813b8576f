"""The e-mail reader: MIME parts, encodings, quoted history and signatures."""

import html
import re
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from tests.helpers.documents import FARES_SENTENCE, FERRY_SENTENCE, build_email, read_sentences

QUESTION = "When does the harbour open again?"
OUTLOOK_HEADER = "From: Tom Reed <tom@example.org>\nSent: 4 January 2027 09:00\nTo: Ada\nSubject: Ferry"
HTML_OUTLOOK_HEADER = re.sub(r"(?m)^\w+:", r"<b>\g<0></b>", html.escape(OUTLOOK_HEADER)).replace("\n", "<br>")
ATTRIBUTION = "On Mon, 4 Jan 2027 at 09:00, Tom Reed <tom@example.org> wrote:"
HTML_ATTRIBUTION = html.escape(ATTRIBUTION)
LINE_TEMPLATES = [
    *("{} {} {}.", "{}", "{} {},", "{} {}:", "{}: {}", "- {} {}", "    {}({})", "{} | {} | {}", "", ""),
    *("> {} {}.", ">> {}", "-- ", "--", "Kind regards,", "This message is confidential {}.", "Contents"),
    *("-----Original Message-----", OUTLOOK_HEADER, ATTRIBUTION, "Sent from my {}", "References"),
]
HTML_TEMPLATES = [
    *("<p>{}</p>", "<div>{}<br></div>", "{}<br><br>", '<blockquote type="cite">{}</blockquote>', "<hr>{}"),
    *('<div class="gmail_signature">{}</div>', "<table><tr><td>{}</td><td>4</td></tr></table>"),
    *("<ul><li>{}</li></ul>", '<p><a href="#">{}</a></p>', "<pre>{}</pre>", "<h2>{}</h2>"),
]


def read_kinds(data):
    """Return the kind and the text of each block of the message `data` that is not boilerplate."""
    return [(block.kind, block.text) for block in nutgraf.read(data).blocks if block.kind != "boilerplate"]


@pytest.mark.parametrize(
    "introduction",
    [
        f"{ATTRIBUTION}\n> ",
        "On Mon, 4 Jan 2027 at 09:00, Tom Reed <\ntom@example.org> wrote:\n\n> ",
        "On Mon, 4 Jan 2027 at 09:00, Tom Reed <tom@example.org>\nwrote:\n\n> ",
        "Den tis 5 jan. 2027 kl 10:15 skrev Tom <tom@example.org>:\n\n> ",
        "2027年1月5日(火) 10:15 Tom <tom@example.org>:\n> ",
        "Le 5 janv. 2027 à 10:15, Tom a écrit :\n> ",
        "Tom kirjoitti:\n> ",
        "-----Original Message-----\n\n",
        "보낸 사람: Tom <tom@example.org>\n보낸 날짜: 2027년 1월 4일\n받는 사람: Ada\n제목: 배\n\n",
        "> Subject: Ferry\n> From: tom@example.org\n> Date: 4 Jan 2027\n>\n> ",
        f"{ATTRIBUTION}\n",
        f"{OUTLOOK_HEADER}\n\n",
        "-----Message d'origine-----\nDe : Tom\nEnvoyé : lundi\nÀ : Ada\n\n",
        "发件人：Tom <tom@example.org>\n发送时间：2027年1月4日 9:00\n收件人：Ada\n主题：Ferry\n\n",
        "Saatja: Tom\nSaadetud: 4. jaanuar 2027 09:00\nAdressaat: Ada\nTeema: Ferry\n\n",
        "*From:* Tom\n*Sent:* Monday\n*To:* Ada <ada@example.org>;\nBo <bo@example.org>\n*Subject:* Fare\n\n",
    ],
)
def test_read_email_classifies_plain_history(introduction):
    data = build_email(f"{FERRY_SENTENCE}\n\n{introduction}{QUESTION}", "Re: Ferry")
    assert read_kinds(data) == [("prose", FERRY_SENTENCE), ("quoted", QUESTION)]


@pytest.mark.parametrize(
    "template",
    [
        f'<div class="gmail_quote"><div class="gmail_attr">{HTML_ATTRIBUTION}<br></div>'
        '<blockquote class="gmail_quote">{}</blockquote></div>',
        f'<blockquote type="cite"><div>{HTML_ATTRIBUTION}</div><br><div>{{}}</div></blockquote>',
        f'<blockquote type="cite">{HTML_ATTRIBUTION}<br><br></blockquote><blockquote type="cite">{{}}',
        f'<hr><div id="divRplyFwdMsg">{HTML_OUTLOOK_HEADER}<div>&nbsp;</div></div><div>{{}}</div>',
        f'<div style="border:none;border-top:solid #E1E1E1 1.0pt"><p>{HTML_OUTLOOK_HEADER}</p></div><p>{{}}',
        "<div>Tom wrote:<br>&gt; {}</div>",
        '<div class="yahoo_quoted"><div>On Monday, 4 January 2027, Tom wrote:</div><div>{}</div></div>',
        '<div class="gmail_signature">Ada runs the harbour.</div><blockquote type="cite">{}</blockquote>',
    ],
)
def test_read_email_classifies_html_history(template):
    data = build_email(f"<div>{FERRY_SENTENCE}</div>{template.format(QUESTION)}", "Re: Ferry", "html")
    assert read_kinds(data) == [("prose", FERRY_SENTENCE), ("quoted", QUESTION)]


def test_read_email_keeps_rewrapped_line_in_quote():
    quote = f"> {QUESTION} I ask because the boats that we have\nhired are\n> late."
    assert read_sentences(build_email(f"{FERRY_SENTENCE}\n\n{quote}", "Re: Ferry")) == [FERRY_SENTENCE]


def test_read_email_keeps_inline_replies_in_body():
    body = f"{ATTRIBUTION}\n> {QUESTION}\n{FERRY_SENTENCE}\n\n>> Is it free?\n> No.\n\n{FARES_SENTENCE}"
    assert read_sentences(build_email(body, "Re: Ferry")) == [FERRY_SENTENCE, FARES_SENTENCE]


@pytest.mark.parametrize(
    "signature",
    [
        "-- \nAda runs the harbour at weekends.",
        "Kind regards,\n\nAda Lind\nHarbour Trust Ltd.\n+44 20 7946 0000",
        "Terveisin,\nAino Lind",
        "Ada",
        "Sent from my phone",
        "This message is confidential. If you received it in error, notify the sender.",
    ],
)
def test_read_email_classifies_greeting_and_signature(signature):
    data = build_email(f"Hi all,\n\n{FERRY_SENTENCE}\n\n{signature}").replace(b"ada@", b"Ada Lind <ada@", 1)
    assert read_kinds(data) == [("prose", FERRY_SENTENCE)]
    assert signature.split()[-1] in nutgraf.read(data).text


@pytest.mark.parametrize(
    "paragraphs",
    [
        "This message is confidential until Friday. The Leeds office will close.",
        "Best,\nAda\n\nP.S. The Leeds office will close.",
        "Cheers,\nAda\n\nOne more thing: the Leeds office will close.",
        "From: London\nTo: York\nDate: 4 January 2027\nSeat: 12\n\nThe Leeds office will close.",
        "Host: bo@example.org\nWhen: 4 January 2027\nWhere: York\nRoom: 2\n\nThe Leeds office will close.",
        "We lost money on\n> 50 of the routes, so the Leeds office will close.",
        "The lease ends in May. Bo told me that the Leeds office will close and\nwrote this:\n> It is final.",
    ],
)
def test_read_email_keeps_prose_that_resembles_boilerplate(paragraphs):
    sentences = read_sentences(build_email(f"{FERRY_SENTENCE}\n\n{paragraphs}", "Re: Ferry"))
    assert "Leeds office will close" in " ".join(sentences)


@pytest.mark.parametrize(
    "subject, body",
    [
        ("FW: Ferry", f"{OUTLOOK_HEADER}\n\n{FERRY_SENTENCE}"),
        ("Edasi: Ferry", f"-- \nAda\n\n{OUTLOOK_HEADER}\n\n{FERRY_SENTENCE}"),
        ("News", f"Begin forwarded message:\n\n> From: Tom\n> Sent: Monday\n>\n> {FERRY_SENTENCE}"),
        ("Ferry", f"> {FERRY_SENTENCE}"),
    ],
)
def test_read_email_summarizes_bare_forward(subject, body):
    assert read_sentences(build_email(body, subject)) == [FERRY_SENTENCE]


@pytest.mark.parametrize("subject, expected_kind", [("Fwd: Fares", "prose"), ("Ferry", "quoted")])
def test_read_email_reads_inline_parts_and_attached_message(subject, expected_kind):
    message, attached_message = EmailMessage(), EmailMessage()
    message["From"], message["Subject"] = "ada@example.org", subject
    message.set_content("View this in a browser.")
    message.add_alternative(f"<p>{FERRY_SENTENCE} {FERRY_SENTENCE}", subtype="html")
    message.add_attachment(b"\x89PNG", "image", "png", disposition="inline")
    message.add_attachment(QUESTION, disposition="inline")
    attached_message.set_content(FARES_SENTENCE)
    message.add_attachment(attached_message)
    assert read_kinds(bytes(message)) == [
        ("prose", f"{FERRY_SENTENCE} {FERRY_SENTENCE}"),
        ("prose", QUESTION),
        (expected_kind, FARES_SENTENCE),
    ]


def test_read_email_recognizes_lists_and_code():
    data = build_email("Pack these:\n- a rope\n- a lamp\n\nThen run:\n\n    sail --now\n      --to isle")
    assert [kind for kind, _ in read_kinds(data)] == ["prose", "list_item", "list_item", "prose", "code"]


def test_read_email_joins_flowed_lines():
    data = (
        b"From: a@example.org\nSubject: Re: Ferry\nContent-Type: text/plain; format=flowed; delsp=yes\n\n"
        b"> When does the har \n> bour open  \n> again?\nThe fer \nry is  \n back.\n-- \nAda\n"
    )
    assert read_kinds(data) == [("quoted", QUESTION), ("prose", "The ferry is back.")]


@pytest.mark.parametrize(
    "label, file_encoding, option",
    [
        ("iso-8859-1", "cp1252", None),
        ("iso-8859-1", "utf-16", None),
        ("iso-8859-1", "utf-8-sig", None),
        ("unknown-8bit", "utf-8", None),
        ("utf-8", "cp1252", "windows-1252"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_read_email_decodes_subject_and_body(label, file_encoding, option, line_end):
    expected = "The café’s crêpes cost €4."
    text = f"From: a@example.org\nSubject: Café\nContent-Type: text/plain; charset={label}\n\n{expected}\n"
    document = nutgraf.read(text.replace("\n", line_end).encode(file_encoding), encoding=option)
    assert (document.title, document.text) == ("Café", expected)


def test_read_email_decodes_encoded_words():
    data = b"From: a@example.org\nSubject: Re: =?iso-8859-1?q?=804_caf?=\n =?utf-8?b?w6k=?= fare\n\nA text."
    assert nutgraf.read(data).title == "Re: €4 café fare"


@given(
    st.lists(st.tuples(st.sampled_from(LINE_TEMPLATES), st.sampled_from(HTML_TEMPLATES)), max_size=14),
    st.sampled_from(["Ferry", "Re: Ferry", "Fwd: Ferry"]),
    st.sampled_from(["plain", "html"]),
)
def test_read_email_keeps_every_word_in_order(templates, subject, subtype):
    lines = [
        template.format(*(f"{word}{index}" for word in ("Tide", "rope", "Ärm")))
        for index, (template, _) in enumerate(templates)
    ]
    body = "\n".join(lines)
    if subtype == "html":
        body = "".join(
            template.format(html.escape(line).replace("\n", "<br>"))
            for line, (_, template) in zip(lines, templates, strict=True)
        )
    document = nutgraf.read(build_email(f"{body}\n{FERRY_SENTENCE}", subject, subtype))
    word_pattern = re.compile(r"[^\W\d_]\w+")
    assert word_pattern.findall(document.text) == word_pattern.findall("\n".join([*lines, FERRY_SENTENCE]))


def test_read_email_keeps_final_paragraph_with_legal_words():
    paragraph = "This message is confidential: the office will close, and sharing that is prohibited."
    assert nutgraf.read(build_email(f"{FERRY_SENTENCE}\n\n{paragraph}")).blocks[-1].kind == "prose"
