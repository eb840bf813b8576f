"""Fixtures and settings for all tests."""

import os

import pytest
from hypothesis import settings

from tests.helpers import ROOT

pytest.register_assert_rewrite("tests.helpers.cli", "tests.helpers.method_checks", "tests.helpers.page")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Run each test in a temporary working directory, with the state directory "home" inside it."""
    monkeypatch.setenv("NUTGRAF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def article():
    """The text of the example article."""
    return (ROOT / "examples" / "article.txt").read_text("utf-8")


@pytest.fixture
def article_file(article, tmp_path):
    """The path of article.txt, a copy of the example article in the working directory."""
    path = tmp_path / "article.txt"
    path.write_text(article, "utf-8")
    return path


@pytest.fixture
def umask_022():
    """Set the umask to 022 for one test."""
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture
def site():
    """A running HTTP server on the loopback interface, with configurable responses."""
    from tests.helpers.web import run_mock_site

    with run_mock_site() as site:
        yield site


def pytest_addoption(parser):
    """Add the option --mutations, which sets the size of the fuzz test of the file readers."""
    parser.addoption(
        "--mutations", type=int, default=20, help="the number of corrupted copies per sample file"
    )
