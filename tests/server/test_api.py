"""The HTTP API and its access control, tested against a real server."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import nutgraf
from nutgraf import limits
from tests.helpers import ROOT
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.web import (
    BANK,
    CUP,
    NEWS,
    SIGNING,
    TIDAL,
    build_opml,
    build_rss_feed,
    create_entry,
    run_mock_site,
    run_nutgraf_server,
)

PRETRAINED_DIRECTORY = ROOT / "src/nutgraf/pretrained/default"
JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def allowed_site():
    """A mock site that the server may fetch from, unlike the `site` fixture."""
    with run_mock_site() as site:
        yield site


@pytest.fixture(scope="module")
def home_directory(tmp_path_factory):
    """The server's NUTGRAF_HOME."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def client(home_directory, allowed_site):
    """An HTTP client of a server that has the pretrained model registered as "news"."""
    arguments = ["--allow-host", allowed_site.host, "--model", f"news={PRETRAINED_DIRECTORY}"]
    with (
        run_nutgraf_server(home_directory, *arguments) as server_url,
        httpx.Client(base_url=server_url, trust_env=False, timeout=60) as client,
    ):
        yield client


def assert_field_error(response, status_code, field_name, message_part=""):
    """Assert that `response` has `status_code`, and a first error at `field_name` with `message_part`."""
    error = response.json()["detail"][0]
    assert (response.status_code, error["loc"][1:2]) == (status_code, [field_name])
    assert message_part in error["msg"]


@pytest.mark.parametrize("copy_count", [1, 40], ids=["in process", "in a worker"])
def test_summarize_matches_cli(client, article, copy_count):
    text = article * copy_count
    options = {"interests": "Norway", "words": 60, "focus": 0.8}
    flags = [f"--{name}={value}" for name, value in options.items()]
    expected = json.loads(run_cli("summarize", "--format=json", "--explain", *flags, stdin=text).stdout)
    response = client.post("/v1/summarize", json={"text": text, "explain": True, **options})
    assert response.json() == expected | {"source": None}


def test_summarize_accepts_structure_that_read_returns(client):
    text = "# Call\n\n[0:05] Ann: We sail.\n[0:09] Bo: When?\n[0:12] Ann: On Monday.\n\n```sh\nmake all\n```"
    document = client.post("/v1/read/file", files={"file": ("a.txt", text)}).json()
    assert document["blocks"][1] == {"kind": "prose", "start": 8, "end": 28, "speaker": "Ann"}
    del document["source"]
    document["blocks"][3]["kind"] = "quoted"
    document["pages"] = [[0, 30], [30, len(text)]]
    response = client.post("/v1/summarize", json={**document, "query": "Monday", "sentences": 1})
    (sentence,) = response.json()["sentences"]
    assert [sentence[name] for name in ("kind", "speaker", "seconds", "page")] == ["quoted", "Ann", 12, 2]
    document["blocks"].reverse()
    assert "offsets in blocks must be ascending" in client.post("/v1/summarize", json=document).text


def test_summarize_accepts_file_url_and_batch(client, allowed_site, article):
    markdown = f"# Power\n\n{article}"
    options = {"sentences": 2, "interests": "Norway"}
    expected = nutgraf.summarize(nutgraf.read(markdown.encode()), **options).text
    files = {"file": ("a.md", markdown.encode("utf-16"))}
    file_result = client.post("/v1/summarize/file", files=files, data=options).json()
    assert (file_result["source"], file_result["title"], file_result["text"]) == ("a.md", "Power", expected)

    url = allowed_site.add_page("/a.md", markdown)
    assert client.post("/v1/summarize", json={"url": url, **options}).json()["text"] == expected

    document = client.post("/v1/read", json={"url": url}).json()
    items = [
        {name: document[name] for name in ("text", "title", "headings")},
        {"url": url + "x"},
        {"url": url, "sentences": 1},
    ]
    response = client.post("/v1/summarize/batch", json={"items": items, **options})
    text_result, missing_url_result, override_result = response.json()["results"]
    assert text_result["sentences"] == file_result["sentences"]
    assert "404" in missing_url_result["error"]
    assert len(override_result["sentences"]) == 1


@pytest.mark.parametrize(
    "body, status_code, field_name",
    [
        ({"words": 0}, 422, "words"),
        ({"sentences": True}, 422, "sentences"),
        ({"focus": float("nan")}, 422, "focus"),
        ({"interests": {"chess": -1}}, 422, "interests"),
        ({"method": "best"}, 422, "method"),
        ({"language": "English, please"}, 422, "language"),
        ({"profile": "nobody"}, 404, "profile"),
        ({"colour": "red"}, 422, "colour"),
        ({"text": "\ud800"}, 422, "text"),
        ({"text": None}, 422, "text"),
        ({"headings": [[0, 99]]}, 422, "headings"),
        ({"model": str(PRETRAINED_DIRECTORY)}, 422, "model"),
        ({"text": None, "url": str(ROOT / "README.md")}, 422, "url"),
        ({"text": None, "url": (ROOT / "README.md").as_uri()}, 422, "url"),
    ],
)
def test_summarize_error_names_invalid_field(client, body, status_code, field_name):
    content = json.dumps({"text": "A few words.", **body})
    response = client.post("/v1/summarize", content=content, headers=JSON_HEADERS)
    assert_field_error(response, status_code, field_name)


def test_headline_matches_library_and_rejects_method_without_model(client, article):
    expected = nutgraf.headline(article, chars=50, interests="Norway")
    response = client.post("/v1/headline", json={"text": article, "chars": 50, "interests": ["Norway"]})
    assert response.json() == {"source": None, "headline": expected}
    assert_field_error(client.post("/v1/headline", json={"text": article, "method": "nn-we"}), 422, "method")


def test_api_never_opens_path_from_request(client, article):
    path = str(ROOT / "examples/article.txt")
    assert client.post("/v1/summarize", json={"text": path}).json()["text"] == path
    assert_field_error(client.post("/v1/digest", json={"sources": [path]}), 422, "sources")
    assert_field_error(client.post("/v1/feeds", json={"urls": [path]}), 422, "urls")
    assert client.post("/v1/feeds/opml", files={"file": build_opml(path).encode()}).json() == []
    response = client.post("/v1/summarize", json={"text": article, "model": "news"})
    assert response.json()["text"] == nutgraf.summarize(article).text
    assert client.get("/%2e%2e/app.py").status_code == 404


def test_api_never_fetches_private_address(client, allowed_site, site, home_directory, monkeypatch):
    private_url = site.add_page("/feed", build_rss_feed("Private", TIDAL))
    monkeypatch.setenv("NUTGRAF_HOME", str(home_directory))
    # The command may fetch the feed, which puts it in the cache that the server shares.
    assert TIDAL in run_cli("digest", private_url, "--dry-run").stdout
    site.request_log.clear()

    for url in (private_url, allowed_site.add_page("/redirect", status=307, Location=private_url)):
        for path in ("/v1/summarize", "/v1/read"):
            assert_field_error(client.post(path, json={"url": url}), 422, "url", "private address")
        for refresh in (False, True):
            digest = client.post("/v1/digest", json={"sources": [url], "refresh": refresh}).json()
            assert digest["stories"] == [] and len(digest["problems"]) == 1

    teaser_feed_url = allowed_site.add_page(
        "/teasers", build_rss_feed("A", create_entry(CUP, "", private_url))
    )
    digest = client.post("/v1/digest", json={"sources": [teaser_feed_url]}).json()
    assert "private" in digest["problems"][0]["cause"]

    feeds = client.post("/v1/feeds", json={"urls": [private_url]}).json()
    assert_cli_error(run_cli("digest"), 1, f"--allow-host {site.host}")
    for response in (
        client.get("/v1/feeds"),
        client.post("/v1/digest", json={}),
        client.post("/v1/read", json={"url": private_url}),
        client.post("/v1/summarize/batch", json={"items": [{"url": private_url}]}),
    ):
        assert "private address" in response.text and "--allow-host" not in response.text
    client.delete(f"/v1/feeds/{feeds[0]['id']}")
    assert site.request_log == []


def test_relevance_endpoint_returns_reasons(client):
    texts = ["The puffins are back.", {"text": "Gates open at noon.", "section": "Sports"}]
    result = client.post(
        "/v1/relevance", json={"texts": texts, "interests": "puffin", "mute": "sports"}
    ).json()
    assert [[reason["words"] for reason in reasons] for reasons in result["reasons"]] == [[["puffins"]], []]
    assert [[reason["label"] for reason in reasons] for reasons in result["mute_reasons"]] == [[], ["Sports"]]


def test_profile_patch_replaces_bio(client):
    client.post("/v1/profiles", json={"name": "me", "bio": "Jazz fan", "interests": "chess"})
    profile = client.patch("/v1/profiles/me", json={"bio": "Keine Politik"}).json()
    names = [entry["name"] for entry in profile["interests"] + profile["mute"]]
    assert (profile["bio"], names) == ("Keine Politik", ["chess", "Politik"])
    assert client.patch("/v1/profiles/me", json={"bio": "不喜欢政治"}).status_code == 422
    client.delete("/v1/profiles/me")


def test_profile_edits_and_ratings_affect_relevance_and_digest(client, allowed_site):
    profile_path = "/v1/profiles/a%2Fb"
    response = client.post("/v1/profiles", json={"name": "a/b", "bio": "I love chess.", "mute": ["golf"]})
    assert response.status_code == 201
    assert response.json()["interests"] == [{"name": "chess", "weight": 1, "origin": "bio"}]
    assert_field_error(client.post("/v1/profiles", json={"name": "A/B"}), 409, "name")
    changes = {"interests": {"inflation": 2}, "remove": {"interests": ["Chess"], "mute": ["golf"]}}
    profile = client.patch(profile_path, json=changes).json()
    assert [interest["name"] for interest in profile["interests"]] == ["inflation"]
    assert profile["mute"] == []

    texts = [NEWS[CUP], NEWS[BANK]]
    scores = client.post("/v1/relevance", json={"texts": texts, "profile": "a/b"}).json()["scores"]
    assert scores == nutgraf.relevance(texts, interests="inflation")

    body = {
        "sources": [allowed_site.add_page("/feed", build_rss_feed("A", TIDAL, SIGNING, CUP, BANK))],
        "profile": "a/b",
    }
    stories = client.post("/v1/digest", json=body).json()["stories"]
    story_ids = {story["title"]: story["id"] for story in stories}
    assert stories[0]["title"] == BANK and len(story_ids) == 4
    assert client.post("/v1/digest", json=body).json()["stories"] == []

    rating = client.post(f"{profile_path}/ratings", json={"story": story_ids[CUP], "value": 1}).json()
    stories = client.post("/v1/digest", json={**body, "repeat_since": 0, "refresh": False}).json()["stories"]
    assert stories[-1]["title"] == TIDAL
    assert {"id": rating["id"], "value": 1} in [story["rating"] for story in stories]
    assert client.get(profile_path).json()["learnt"][0]["ratings"] == [rating["id"]]

    assert client.delete(f"{profile_path}/ratings/{rating['id']}").status_code == 204
    assert client.get(f"{profile_path}/ratings").json() == []
    assert client.delete(profile_path).status_code == 204
    assert client.get("/v1/profiles").json() == []


@pytest.mark.parametrize(
    "headers, expected",
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Host": "192.0.2.1"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_security_middleware_checks_host_and_origin(client, headers, expected):
    for path in ("/", "/v1/profiles"):
        response = client.get(path, headers=headers)
        assert response.status_code == expected
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_api_rejects_oversized_chunked_body_and_upload(client):
    chunks = (b" " * limits.MB for _ in range(limits.MAX_REQUEST_BYTES // limits.MB + 1))
    assert client.post("/v1/summarize", content=chunks, headers=JSON_HEADERS).status_code == 413
    assert client.post("/v1/read/file", files={"file": bytes(limits.MAX_REQUEST_BYTES)}).status_code == 413


@pytest.mark.parametrize(
    "arguments", [["--host", "0.0.0.0"], ["--host", ""], ["--server-name", "news.example"]]
)
def test_serve_requires_token_beyond_loopback(arguments):
    assert_cli_error(run_cli("serve", *arguments), 2, "needs a token")


def test_security_middleware_checks_token(tmp_path):
    expected_statuses = {"": 401, "Bearer sesam": 401, "Basic sesame": 401, "Bearer sesame": 200}
    with (
        run_nutgraf_server(tmp_path, "--token", "sesame", "--server-name", "news.example") as server_url,
        httpx.Client(base_url=server_url, trust_env=False, headers={"Host": "news.example"}) as client,
    ):
        assert client.get("/healthz").status_code == 200
        for authorization, expected in expected_statuses.items():
            assert (
                client.get("/v1/profiles", headers={"Authorization": authorization}).status_code == expected
            )
        foreign_headers = {"Authorization": "Bearer sesame", "Origin": "http://other.example"}
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method in operations if path != "/healthz" else ():
                assert client.request(method, path).status_code == 401, path
                assert client.request(method, path, headers=foreign_headers).status_code == 403, path


def test_serve_reports_port_in_use(client):
    assert_cli_error(run_cli("serve", "--port", client.base_url.port), 1, "choose another --port")


def test_serve_names_missing_extra():
    program = "import sys; sys.modules['fastapi'] = None; from nutgraf.cli import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, encoding="utf-8")
    assert_cli_error(result, 1, 'pip install ".[serve]"')


def test_api_conforms_to_openapi_schema(tmp_path, request):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases examples,coverage,fuzzing --seed 1 --generation-database none"
    command = [shutil.which("schemathesis", path=Path(sys.executable).parent), "run", *options.split()]
    example_count = request.config.option.mutations // 4
    with run_nutgraf_server(tmp_path) as server_url:
        arguments = [f"{server_url}/openapi.json", "--max-examples", str(example_count)]
        result = subprocess.run([*command, *arguments], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout[-6000:]
