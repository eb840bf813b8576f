"""The access rules and the cache of the MCP server's documents."""

import os
from pathlib import Path

import pytest

from nutgraf import InputError, OptionError, limits
from nutgraf.integrations.documents import DocumentStore


@pytest.fixture
def root(tmp_path):
    """A directory with inside.txt and several links, beside root-sibling/outside.txt."""
    root, sibling = tmp_path / "root", tmp_path / "root-sibling"
    (root / "subdirectory").mkdir(parents=True)
    sibling.mkdir()
    (root / "inside.txt").write_text("The fare is 4 euros.")
    (sibling / "outside.txt").write_text("The code is 1234.")
    (root / "inside-link.txt").symlink_to("inside.txt")
    (root / "outside-link.txt").symlink_to(sibling / "outside.txt")
    (root / "directory-link").symlink_to(sibling)
    (root / "loop").symlink_to("loop")
    return root


@pytest.mark.parametrize(
    "path", ["inside.txt", "{root}/inside.txt", "subdirectory/../inside.txt", "inside-link.txt"]
)
def test_read_file_accepts_paths_under_any_root(root, path):
    Path("root-link").symlink_to(root)
    document = DocumentStore([root / "subdirectory", Path("root-link")]).read_file(path.format(root=root))
    assert (document.text, document.source) == ("The fare is 4 euros.", str(root / "inside.txt"))


@pytest.mark.parametrize(
    "path",
    [
        "../root-sibling/outside.txt",
        "../root-sibling/missing.txt",
        "{root}-sibling/outside.txt",
        "outside-link.txt",
        "directory-link/outside.txt",
        "directory-link/../root-sibling/outside.txt",
        "loop/../outside-link.txt",
        "loop/../directory-link/outside.txt",
        "~/outside.txt",
    ],
)
def test_read_file_rejects_paths_outside_roots(root, path, monkeypatch):
    monkeypatch.setenv("HOME", f"{root}-sibling")
    with pytest.raises(InputError, match="is outside the directories"):
        DocumentStore([root]).read_file(path.format(root=root))


@pytest.mark.parametrize(
    "path", ["missing.txt", "subdirectory", "pipe", "loop", "-", "a\0b", "\ud800", "a" * 5000]
)
def test_read_file_rejects_paths_of_no_regular_file(root, path):
    os.mkfifo(root / "pipe")
    with pytest.raises(InputError, match=r"cannot be opened|not a regular file"):
        DocumentStore([root]).read_file(path)


def test_read_file_rejects_all_paths_without_root(article_file):
    with pytest.raises(InputError, match="--root"):
        DocumentStore([]).read_file(article_file.name)


def test_read_file_rejects_oversized_file(root, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5)
    with pytest.raises(InputError, match="over the limit"):
        DocumentStore([root]).read_file("inside.txt")


def test_document_store_rejects_missing_root():
    with pytest.raises(OptionError, match="not a directory"):
        DocumentStore([Path("missing")])


def test_read_file_reuses_document_until_content_changes(root):
    store, path = DocumentStore([root]), root / "inside.txt"
    assert store.read_file("inside.txt") is store.read_file(str(path))
    status = path.stat()
    path.write_text("The fare is 5 euros.")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # Neither the size nor the time has changed.
    assert store.read_file("inside.txt").text == "The fare is 5 euros."
    path.unlink()
    with pytest.raises(InputError):
        store.read_file("inside.txt")


@pytest.mark.parametrize("has_etag", [False, True])
def test_read_url_reuses_document_until_content_changes(site, has_etag):
    store = DocumentStore([], [site.host])
    url = site.add_page("/a.txt", "The fare is 4 euros.", **{"ETag": '"4"'} if has_etag else {})
    assert store.read_url(url) is store.read_url(url)
    site.add_page("/a.txt", "The fare is 5 euros.")
    assert store.read_url(url).text == "The fare is 5 euros."
    assert [status for _, status in site.request_log] == [200, 304 if has_etag else 200, 200]


def test_read_url_rejects_private_address_and_other_schemes(site, root):
    store = DocumentStore([root])
    with pytest.raises(InputError, match="private address"):
        store.read_url(site.add_page("/a.txt", "The code is 1234."))
    with pytest.raises(OptionError, match="http"):
        store.read_url((root / "inside.txt").as_uri())
    assert site.request_log == []


def test_read_text_evicts_least_recently_used_documents():
    store = DocumentStore([])
    unused, used = store.read_text("Unused."), store.read_text("Used.")
    for index in range(40):
        store.read_text(f"Text {index}.")
        assert store.read_text("Used.") is used
    assert store.read_text("Unused.") is not unused
