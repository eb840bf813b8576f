"""The profile routes: names, paging, undo and the trash, against a real server."""

from urllib.parse import quote

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nutgraf import Profile
from nutgraf.digest import make_digest, mark_shown
from tests.helpers.web import CUP, NEWS, build_rss_feed, create_entry, run_nutgraf_server


@pytest.fixture(scope="module")
def home_directory(tmp_path_factory):
    """The server's NUTGRAF_HOME."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def client(home_directory):
    """An HTTP client of a server, with the base path /v1."""
    with (
        run_nutgraf_server(home_directory) as server_url,
        httpx.Client(base_url=f"{server_url}/v1", trust_env=False, timeout=60) as client,
    ):
        yield client


@pytest.fixture
def profile(isolate_environment, home_directory, monkeypatch):
    """The only profile of the server, "me", with a bio and eight ratings."""
    monkeypatch.setenv("NUTGRAF_HOME", str(home_directory))
    profile = Profile.from_bio("I love chess. I hate golf.")
    profile.add({"jazz": 2.5})
    for index, text in enumerate(NEWS.values()):
        profile.rate(text, 1, category="news", when=f"2026-03-{index + 1:02}")
    profile.save("me")
    yield profile
    for name in Profile.list_names():
        Profile.load(name).delete()


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["a", ".", "..", "/", "ratings", "%2F", " ", "?", "#", "\\"]), max_size=4))
@example(["a", "/", "ratings"])
@example(["a", "/", "ratings", "/", "a"])
@example([" ", "..", " "])
def test_created_profile_is_reachable_by_its_path(client, parts):
    response = client.post("/profiles", json={"name": "".join(parts)})
    if response.status_code != 422:
        name = response.json()["name"]
        path = f"/profiles/{quote(name)}"
        assert client.get(path).json()["name"] == name
        assert client.get(f"{path}/ratings").json() == []
        assert client.delete(path).status_code == 204
    assert client.get("/profiles").json() == []


@pytest.mark.parametrize("name", ["..", ".", "me/ratings", "me/ratings/x"])
def test_query_parameter_reaches_profile_with_reserved_name(client, profile, name):
    assert client.patch("/profiles/me", json={"name": name}).status_code == 422
    query = {"profile": name}
    Profile(["opera"]).save(name)
    assert client.get("/profiles/-", params=query).json()["interests"][0]["name"] == "opera"
    assert client.get("/profiles/-/ratings", params=query).json() == []
    assert client.patch("/profiles/-", params=query, json={"name": "new"}).json()["name"] == "new"
    Profile().save(name)
    assert client.delete("/profiles/-", params=query).status_code == 204
    assert Profile.list_names() == ["me", "new"]


def test_rename_to_used_name_changes_nothing(client, profile):
    Profile().save("you")
    expected = profile.to_json()
    response = client.patch("/profiles/me", json={"name": "You", "interests": "opera"})
    assert (response.status_code, profile.to_json()) == (409, expected)


def test_ratings_are_paged(client, profile):
    pages = [client.get(f"/profiles/me/ratings?latest=3&offset={offset}").json() for offset in (0, 3, 6, 9)]
    assert [rating["id"] for page in pages for rating in page] == [rating.id for rating in profile.ratings]
    result = client.get("/profiles/me").json()
    assert result["rating_count"] == len(NEWS)
    assert [(label["kind"], label["name"]) for label in result["learnt_labels"]] == [("category", "news")]


@pytest.mark.parametrize(
    "changes",
    [
        {"remove": {"interests": ["Chess"], "mute": ["golf"]}},
        {"mute": "jazz"},
        {"bio": ""},
        {"bio": "Opera fan"},
    ],
)
def test_undo_reverts_edit_and_repeated_removal_changes_nothing(client, profile, changes):
    expected = profile.to_json()
    body = changes | {"remove_ratings": [profile.ratings[3].id]}
    undo = client.patch("/profiles/me", json=body).json()["undo"]
    edited_json = profile.to_json()
    assert client.patch("/profiles/me", json=body).status_code == 200
    assert profile.to_json() == edited_json != expected
    assert client.patch("/profiles/me", json={"undo": undo}).status_code == 200
    assert profile.to_json() == expected


def test_undo_with_invalid_value_changes_nothing(client, profile):
    undo = client.patch("/profiles/me", json={"remove": {"interests": ["jazz"]}}).json()["undo"]
    undo["entries"][0]["weight"] = -1
    assert client.patch("/profiles/me", json={"undo": undo}).json()["detail"][0]["loc"] == ["body", "undo"]
    assert "jazz" not in profile.interests


def test_undo_is_rejected_by_later_profile_of_same_name(client, profile):
    undo = client.patch("/profiles/me", json={"bio": ""}).json()["undo"]
    client.delete("/profiles/me")
    client.post("/profiles", json={"name": "me"})
    assert client.patch("/profiles/me", json={"undo": undo}).status_code == 422
    assert Profile.load("me").bio is None


def test_deleted_profile_can_be_restored_or_erased(client, profile):
    expected = client.get("/profiles/me").json()
    record = client.post("/deleted-profiles", json={"name": "me"}).json()
    assert client.post("/deleted-profiles", json={"name": "me"}).status_code == 404
    assert (client.get("/profiles").json(), client.get("/deleted-profiles").json()) == ([], [record])
    path = f"/deleted-profiles/{record['id']}"
    assert client.post(f"{path}/restore").json() == expected
    assert client.delete(path).status_code == 404

    client.post("/deleted-profiles", json={"name": "me"})
    assert client.delete(path).status_code == 204
    assert client.post(f"{path}/restore").status_code == 404


def test_undo_leaves_one_rating_for_story_with_two_copies(client, profile, tmp_path):
    paths = [tmp_path / "a.xml", tmp_path / "b.xml"]
    for path, suffix in zip(paths, (" Fans cheered.", " It rained."), strict=True):
        path.write_text(build_rss_feed(path.stem, create_entry(CUP, NEWS[CUP] + suffix)))
    digest = make_digest(paths, profile=profile)
    mark_shown(digest)
    first_id, second_id = (item.id for item in digest.stories[0].items)
    rating = client.post("/profiles/me/ratings", json={"story": first_id, "value": 1}).json()
    assert (rating["story"], rating["title"]) == (first_id, CUP)
    undo = client.patch("/profiles/me", json={"remove_ratings": [rating["id"]]}).json()["undo"]
    client.post("/profiles/me/ratings", json={"story": second_id, "value": -1})
    client.patch("/profiles/me", json={"undo": undo})
    assert [item for item in client.get("/profiles/me/ratings").json() if item["story"]] == [rating]
