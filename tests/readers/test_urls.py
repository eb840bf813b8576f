"""The classification of addresses, allowed hosts, and the redaction of URLs in all output."""

import ipaddress
import json
import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf import InputError, OptionError
from nutgraf.digest import make_digest
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.subscriptions import (
    add_subscriptions,
    list_subscriptions,
    remove_subscriptions,
    resolve_sources,
)
from nutgraf.readers.urls import (
    get_trusted_netlocs,
    is_host_allowed,
    is_public_address,
    parse_netloc,
    redact_url,
)
from tests.helpers.cli import run_cli
from tests.helpers.web import BANK, NEWS, TIDAL, build_rss_feed

PRIVATE_NETWORKS = (
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3"
).split()
CHANNEL_URL = "https://video.example/videos.xml?channel_id=UC" + "a" * 22


def build_secret_strategy(delimiters):
    """Return a strategy for secrets that may contain `delimiters`. Only secrets contain Q or Z."""
    return st.text("QZ7.:%" + delimiters, max_size=8).map(lambda middle: f"Q{middle}Z")


@given(st.sampled_from(PRIVATE_NETWORKS).flatmap(lambda network: st.ip_addresses(network=network)))
def test_is_public_address_rejects_private_ipv4_in_any_embedding(address):
    six_to_four = ipaddress.IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for representation in (address, f"::ffff:{address}", f"64:ff9b::{address}", f"::{address}", six_to_four):
        assert not is_public_address(str(representation))


@pytest.mark.parametrize("address", ["::1", "::", "fe80::1%eth0", "fd12::1", "fec0::1", "ff02::1"])
def test_is_public_address_rejects_private_ipv6(address):
    assert not is_public_address(address)


@pytest.mark.parametrize(
    "address", ["93.184.215.14", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e", "2a00::1"]
)
def test_is_public_address_accepts_global_address(address):
    assert is_public_address(address)


@pytest.mark.parametrize(
    "allowed_host, url, expected",
    [
        ("Wiki.lan", "https://wiki.lan:8443/a", True),
        ("wiki.lan:80", "http://wiki.lan/a", True),
        ("wiki.lan:80", "http://wiki.lan:81/a", False),
        ("http://wiki.lan:81/feed", "http://wiki.lan:81/a", True),
        ("wiki.lan", "http://wiki.lan@other.lan/", False),
        ("::1", "http://[::1]:9/", True),
        ("[::1]:8", "http://[::1]:9/", False),
    ],
)
def test_is_allowed_matches_host_and_port(allowed_host, url, expected):
    assert is_host_allowed(url, [parse_netloc(allowed_host)]) == expected


def test_get_trusted_netlocs_excludes_other_ports():
    netlocs = get_trusted_netlocs("http://wiki.lan/feed")
    assert is_host_allowed("https://wiki.lan/a", netlocs) and not is_host_allowed(
        "http://wiki.lan:6379/", netlocs
    )


def test_parse_netloc_rejects_invalid_port():
    with pytest.raises(OptionError, match="not a host"):
        parse_netloc("wiki.lan:port")


@pytest.mark.parametrize(
    "url, expected",
    [
        (
            "https://a.example/rss?token=S&id=12&lang=en#S",
            "https://a.example/rss?token=***&id=12&lang=en#***",
        ),
        ("https://a.example/file?id=1A2b3C4d5E6f7G8h", "https://a.example/file?id=***"),
        ("https://a.example/rss?SECRET&U0VDUkVUUw==", "https://a.example/rss?***&***"),
        (
            "https://a.example/rss;jsessionid=S?to=ada@b.example",
            "https://a.example/rss;jsessionid=***?to=***",
        ),
        ("https://TOKEN@a.example/rss", "https://a.example/rss"),
        *[(f"https://ada:12{delimiter}34@a.example/rss", "https://a.example/rss") for delimiter in "#/?@"],
        ("https://ada@b.example:pa/ss@a.example/rss", "https://a.example/rss"),
        ("https://ada:pass@a.example/@ada.rss", "https://a.example/@ada.rss"),
        ("https://ada:pass@a.example/?to=ada@b.example", "https://***"),
        ("socks5://ada:pa/ss@proxy:1080", "socks5://proxy:1080"),
        ("/home/ada/htps:/ada:pass@a.example/rss?key=S", "/home/ada/htps:/a.example/rss?key=***"),
        ("ada:pass@a.example/rss", "a.example/rss"),
        ("a.example/rss?key=S", "a.example/rss?key=***"),
    ],
)
def test_redact_url_removes_secrets(url, expected):
    assert redact_url(url) == expected == redact_url(expected)


@pytest.mark.parametrize(
    "name",
    [
        CHANNEL_URL,
        "https://a.example/?p=123&feed=rss2",
        "https://a.example:8443/@ada",
        "https://a.example/pkg@1.2/readme",
        "http://[::1]:8000/a@b",
        "notes/why? #2.txt",
        "Re: ada@b.example.eml",
        r"C:\mail\ada@b.example.eml",
        "-",
    ],
)
def test_redact_url_keeps_names_without_secrets(name):
    assert redact_url(name) == name


def test_redact_url_keeps_existing_path():
    Path("index.html?a=b").touch()
    assert redact_url("index.html?a=b") == "index.html?a=b"


@settings(max_examples=500)
@given(
    prefix=st.sampled_from(["http://", "HTTPS://", "feed://", "feed:https://", "socks5://", "/cwd/htps:/"]),
    user=st.sampled_from([None, "", "Q", "Q.Z", "Q@Z.Q"]),
    password=build_secret_strategy("#/?@&=;"),
    location=st.sampled_from(["a.example", "a.example:8443/rss", "wiki/@ada", "[::1]:80/", "127.0.0.1/a"]),
    parameters=st.lists(
        st.tuples(st.sampled_from(["token=", "id=", ""]), build_secret_strategy("/?@")), max_size=3
    ),
    fragment=st.none() | build_secret_strategy("#/?@&="),
)
def test_redact_url_never_shows_secret(prefix, user, password, location, parameters, fragment):
    userinfo = "" if user is None else f"{user}:{password}@"
    query = "?" + "&".join(map("".join, parameters)) if parameters else ""
    result = redact_url(prefix + userinfo + location + query + (f"#{fragment}" if fragment else ""))
    assert result.startswith(prefix) and not {"Q", "Z"} & set(result)


@given(st.text(":/?#@&=;[]\\.a1 \n\0\ud800"))
def test_redact_url_accepts_any_text(text):
    assert redact_url(f"http://{text}").startswith("http://")
    assert isinstance(redact_url(text), str)


@pytest.mark.parametrize("password", ["QQ#ZZ", "QQ/ZZ", "QQ?ZZ", "QQ@ZZ"])
def test_read_error_and_traceback_omit_secrets(site, password):
    url = f"http://ada:{password}@{site.host}/absent?token={password[:2]}"
    for requested_url in (url, site.add_page("/moved", status=302, Location=url)):
        with pytest.raises(InputError, match=site.host) as error_info:
            nutgraf.read(requested_url)
        traceback_text = "".join(traceback.format_exception(error_info.value))
        assert "QQ" not in traceback_text and "ZZ" not in traceback_text


def test_read_redacts_document_source(site):
    url = site.add_page("/story?id=123&token=SECRET", NEWS[TIDAL]).replace("//", "//ada:SECRET@")
    assert nutgraf.read(url).source == f"http://{site.host}/story?id=123&token=***"


@pytest.mark.parametrize(
    "name", ["https://ada:SECRET#1@a.example/", "a.example/rss?token=SECRET", "ftp://ada:SECRET@a.example/"]
)
def test_subscription_errors_omit_secrets(name):
    for action in (lambda: add_subscriptions(resolve_sources(name)), lambda: remove_subscriptions([name])):
        with pytest.raises(InputError, match=r"a\.example") as error_info:
            action()
        assert "SECRET" not in str(error_info.value)
    assert "SECRET" not in str(make_digest([name]).problems)


def test_subscriptions_differing_only_by_redacted_query_stay_distinct(site):
    urls = [
        site.add_page(f"/rss?token=SECRET{index}", build_rss_feed("", title))
        for index, title in enumerate([TIDAL, BANK])
    ]
    urls += [f"http://{site.host}/rss?token=SECRET{index}" for index in (2, 3)]
    add_subscriptions(map(Source.from_user_input, urls))
    subscription_ids = [subscription.id for subscription in list_subscriptions()]
    redacted_url = f"http://{site.host}/rss?token=***"
    digest_result = run_cli("digest", "--format", "json")
    list_result = run_cli("feeds", "list")
    assert "SECRET" not in digest_result.stdout + digest_result.stderr + list_result.stdout
    digest = json.loads(digest_result.stdout)
    assert {story["title"] for story in digest["stories"]} == {TIDAL, BANK}
    assert [problem["source"] for problem in digest["problems"]] == [
        f"{redacted_url} [{subscription_id}]" for subscription_id in subscription_ids[2:]
    ]
    assert [line.split()[:2] for line in list_result.stdout.splitlines()] == [
        [subscription_id, redacted_url] for subscription_id in subscription_ids
    ]

    with pytest.raises(InputError, match="4 subscriptions"):
        remove_subscriptions([redacted_url])
    remove_subscriptions([urls[0], subscription_ids[1], urls[3]])
    with pytest.raises(InputError, match="no subscriptions"):
        remove_subscriptions([urls[0]])
    assert [subscription.id for subscription in list_subscriptions()] == [subscription_ids[2]]
    remove_subscriptions([redacted_url])
    assert list_subscriptions() == []


@pytest.mark.parametrize("command", [["evaluate"], ["feeds", "list"]])
def test_cli_redacts_misplaced_url_argument(site, command):
    message = run_cli(*command, f"http://ada:SECRET/1@{site.host}/a?token=SECRET").stderr
    assert f"{site.host}/a?token=***" in message and "SECRET" not in message
