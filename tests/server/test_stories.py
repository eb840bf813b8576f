"""The routes behind the Digest view, tested against a real server."""

import itertools
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import pytest

from tests.helpers.web import (
    BANK,
    CUP,
    FLOODS,
    NEWS,
    SIGNING,
    TIDAL,
    build_article_page,
    build_rss_feed,
    create_teaser,
    run_mock_site,
    run_nutgraf_server,
)

PROFILE_NUMBERS = itertools.count()
RAW_MESSAGE = re.compile(r"Errno|_ssl|\.c:\d|--[a-z]|nutgraf [a-z]|command line")


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    """The URL of a server that may fetch from 127.0.0.1."""
    with run_nutgraf_server(tmp_path_factory.mktemp("home"), "--allow-host", "127.0.0.1") as url:
        yield url


@pytest.fixture
def client(server_url):
    """A client whose requests name a new profile in the query. Its subscriptions are removed afterwards."""
    name = f"a/b {next(PROFILE_NUMBERS)}"
    with httpx.Client(
        base_url=f"{server_url}/v1", params={"profile": name}, trust_env=False, timeout=60
    ) as client:
        client.post("/profiles", json={"name": name, "mute": "football"}).raise_for_status()
        yield client
        for feed in client.get("/feeds").json():
            client.delete(f"/feeds/{feed['id']}")


def request_digest(client, **options):
    """Return the digest with `options` for the profile of `client`."""
    return (
        client.post("/digest", json={"profile": client.params["profile"], **options})
        .raise_for_status()
        .json()
    )


def list_titles(client, **parameters):
    """Return the titles of the stored stories that match the query `parameters`."""
    response = client.get("/stories", params=parameters).raise_for_status()
    return [story["title"] for story in response.json()["stories"]]


def test_stories_keep_state_and_open_with_key_sentences(client, site):
    feed = site.add_page("/feed", build_rss_feed("Courier", TIDAL, BANK))
    first, second = request_digest(client, sources=[feed])["stories"]
    assert list_titles(client, state="unread") == [first["title"], second["title"]]

    story = client.get(f"/stories/{first['id']}").json()
    text = story["document"]["text"]
    assert text == NEWS[first["title"]] and story["document"]["blocks"] and story["feeds"] == ["Courier"]
    key_sentences = [text[sentence["start"] : sentence["end"]] for sentence in story["sentences"]]
    assert key_sentences == first["text"].splitlines()
    assert (story["published"], story["read"], story["is_teaser"]) == (first["published"], False, False)

    assert client.patch(f"/stories/{first['id']}", json={"read": True, "saved": True}).json()["saved"]
    assert list_titles(client, state="saved") == list_titles(client, state="read") == [first["title"]]
    repeated = request_digest(client, sources=[feed], repeat_since=0)["stories"]
    assert [(story["read"], story["saved"]) for story in repeated] == [(True, True), (False, False)]
    changes = client.patch("/stories", json={"ids": [first["id"], second["id"], "absent"], "read": True})
    assert changes.json() == {"changed": [second["id"]]} and list_titles(client, state="unread") == []


def test_stories_are_listed_by_day_search_and_cursor(client, site):
    request_digest(client, sources=[site.add_page("/feed", build_rss_feed("Courier", TIDAL, BANK, FLOODS))])
    page = client.get("/stories", params={"limit": 2}).json()
    assert list_titles(client, cursor=page["next_cursor"]) == list_titles(client)[2:] != []
    shown_time = datetime.fromisoformat(page["stories"][0]["shown"])
    for timezone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        day = shown_time.astimezone(ZoneInfo(timezone)).date().isoformat()
        days = client.get("/stories/days", params={"timezone": timezone}).json()
        assert days["days"] == [{"day": day, "count": 3, "unread": 3}]
        assert len(list_titles(client, day=day, timezone=timezone)) == 3
    assert list_titles(client, day="2020-01-01") == []
    (story,) = client.get("/stories", params={"q": 'ORKN "every storm'}).json()["stories"]
    snippet = story["snippet"]
    assert [snippet["text"][start:end] for start, end in snippet["spans"]] == ["Orkney", "every storm"]


@pytest.mark.parametrize(
    "path, parameters, status_code, field_name",
    [
        ("/stories", {"timezone": "Mars/Olympus"}, 422, "timezone"),
        ("/stories", {"day": "0001-01-01"}, 422, "day"),
        ("/stories", {"q": "a" * 201}, 422, "q"),
        ("/stories/days", {"profile": "absent"}, 404, "profile"),
        ("/stories/absent", {}, 404, "id"),
    ],
)
def test_stories_reject_invalid_parameter(client, path, parameters, status_code, field_name):
    response = client.get(path, params=parameters)
    assert (response.status_code, response.json()["detail"][0]["loc"][1]) == (status_code, field_name)


@pytest.mark.parametrize(
    "headers, status_code", [({"Origin": "null"}, 403), ({"Host": "other.invalid"}, 400)]
)
def test_new_routes_check_origin_and_host(client, server_url, headers, status_code):
    paths = client.get(f"{server_url}/openapi.json").json()["paths"]
    routes = [
        (method, path) for path in paths if re.search("/stories|/feeds", path) for method in paths[path]
    ]
    statuses = {
        client.request(method, server_url + path, headers=headers).status_code for method, path in routes
    }
    assert len(routes) >= 12 and statuses == {status_code}


def test_story_rating_survives_arrival_of_article(client, site):
    link = site.add_page("/tidal", status=500)
    options = {"sources": [site.add_page("/feed", build_rss_feed("A", create_teaser(TIDAL, link)))]}
    (story,) = request_digest(client, **options)["stories"]
    rating = client.put(f"/stories/{story['id']}/rating", json={"value": 1}).json()["rating"]
    site.add_page("/tidal", build_article_page(TIDAL))
    assert request_digest(client, repeat_since=0, **options)["stories"][0]["rating"] == rating
    assert client.get(f"/stories/{rating['id']}").json()["document"]["text"].endswith(NEWS[TIDAL])
    assert client.put(f"/stories/{story['id']}/rating", json={"value": -1}).json()["rating"]["value"] == -1
    assert list_titles(client, state="rated") == [TIDAL]
    for _ in range(2):
        assert client.delete(f"/stories/{story['id']}/rating").json()["rating"] is None


def test_story_behind_paywall_is_teaser(client):
    with run_mock_site(https=True) as site:
        entries = [
            create_teaser(TIDAL, site.add_paywall("/tidal")),
            create_teaser(
                BANK, site.add_redirect("/short", site.add_page("/bank", build_article_page(BANK)))
            ),
        ]
        feed = site.add_page("/feed", build_rss_feed("A", *entries))
        request_digest(client, sources=[feed], mark_shown=False)
        stories = request_digest(client, sources=[feed], refresh=False)["stories"]
    flags = {story["title"]: client.get(f"/stories/{story['id']}").json()["is_teaser"] for story in stories}
    assert flags == {TIDAL: True, BANK: False}


def test_article_route_completes_stored_and_muted_teasers(client, site):
    entries = [
        create_teaser(title, site.add_page(f"/{index}", status=500))
        for index, title in enumerate([TIDAL, CUP])
    ]
    client.post("/feeds", json={"urls": [site.add_page("/feed", build_rss_feed("A", *entries))]})
    digest = request_digest(client, list_muted=True)
    stored_id, muted_id = digest["stories"][0]["id"], digest["muted_stories"][0]["id"]
    rating = client.put(f"/stories/{stored_id}/rating", json={"value": 1}).json()["rating"]
    for index, (story_id, title) in enumerate([(stored_id, TIDAL), (muted_id, CUP)]):
        assert "500" in client.post(f"/stories/{story_id}/article").json()["problem"]
        site.add_page(f"/{index}", build_article_page(title))
        completed = client.post(f"/stories/{story_id}/article").json()
        for story in (completed, client.get(f"/stories/{story_id}").json()):
            assert story["document"]["text"].endswith(NEWS[title]) and story["sentences"]
            assert not story["is_teaser"] and story["rating"] == (None if index else rating)
    assert list_titles(client, q="blades") == list_titles(client) == [TIDAL]


def test_digest_reports_why_it_is_empty(client, site):
    assert request_digest(client)["status"] == "no_sources"
    client.post("/feeds", json={"urls": [site.add_page("/feed", status=500)]})
    assert request_digest(client, refresh=False)["status"] == "pending"
    assert request_digest(client)["status"] == "unreadable"
    for titles, expected in (
        ([], "empty"),
        ([TIDAL], "ok"),
        ([TIDAL], "all_seen"),
        ([CUP, SIGNING], "all_muted"),
    ):
        site.add_page("/feed", build_rss_feed("A", *titles))
        digest = request_digest(client, list_muted=True)
        assert digest["status"] == expected
    muted = digest["muted_stories"][0]
    assert client.get(f"/stories/{muted['id']}").json()["document"]["text"] == NEWS[muted["title"]]
    assert list_titles(client) == [TIDAL]
    client.patch(f"/stories/{muted['id']}", json={"saved": True})
    assert list_titles(client, state="saved") == [muted["title"]]


def test_cached_digest_has_fast_feed_while_slow_feed_loads(client, site):
    urls = [
        site.add_page(f"/{name}", build_rss_feed(name, title))
        for name, title in (("slow", BANK), ("fast", TIDAL))
    ]
    client.post("/feeds", json={"urls": urls})
    with ThreadPoolExecutor() as pool:
        with site.block_requests("/slow"):
            refresh = pool.submit(request_digest, client, repeat_since=0)
            deadline = time.monotonic() + 20
            while [feed["status"] for feed in client.get("/feeds").json()] != ["pending", "ok"]:
                assert time.monotonic() < deadline
                time.sleep(0.1)
            assert [story["title"] for story in request_digest(client, refresh=False)["stories"]] == [TIDAL]
            assert not refresh.done()
        assert len(refresh.result()["stories"]) == 2


def test_feed_removal_is_undone_with_position_and_health(client, site):
    urls = [
        site.add_page(f"/{name}", build_rss_feed(name, title)) for name, title in (("A", TIDAL), ("B", BANK))
    ]
    client.post("/feeds", json={"urls": urls})
    request_digest(client, mark_shown=False)
    site.add_page("/A", status=503)
    request_digest(client, mark_shown=False)
    feeds = client.get("/feeds").json()
    assert [(feed["status"], feed["entry_count"]) for feed in feeds] == [("failing", 1), ("ok", 1)]
    assert feeds[0]["last_success"] and "503" in feeds[0]["problem"]

    path = f"/feeds/{feeds[0]['id']}"
    assert [client.delete(path).status_code for _ in range(2)] == [204, 404]
    assert client.get("/feeds").json() == feeds[1:]
    assert len(request_digest(client, refresh=False, mark_shown=False)["stories"]) == 1
    assert [client.post(f"{path}/restore").json() for _ in range(2)] == [feeds, feeds]
    assert len(request_digest(client, refresh=False)["stories"]) == 2
    assert client.post("/feeds/absent/restore").status_code == 404


def test_feed_errors_are_in_plain_words(client, site):
    with socket.socket() as unused_socket, run_mock_site(https=True, is_trusted=False) as untrusted_site:
        unused_socket.bind(("127.0.0.1", 0))
        expected_by_url = {
            f"http://127.0.0.1:{unused_socket.getsockname()[1]}/feed": "the connection was refused",
            untrusted_site.add_page("/feed"): "not from a trusted authority",
            site.add_page(
                "/feed", "Not gzip.", Content_Encoding="gzip"
            ): "the compressed response is corrupt",
        }
        client.post("/feeds", json={"urls": list(expected_by_url)})
        causes = [problem["cause"] for problem in request_digest(client)["problems"]]
    assert causes == [feed["problem"] for feed in client.get("/feeds").json()]
    for cause, expected in zip(causes, expected_by_url.values(), strict=True):
        assert expected in cause and not RAW_MESSAGE.search(cause)
