"""Write feed files, parse feeds and run digests."""

from html import escape
from pathlib import Path

from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.sources.listing import Source, read_listing
from nutgraf.digest.subscriptions import add_subscriptions
from nutgraf.readers.formats import Content


def write_file(path, text):
    """Write `text` to `path` as UTF-8, and return `path`."""
    Path(path).write_text(text, "utf-8")
    return path


def write_feed(path, *entries):
    """Write an RSS file to `path` from (guid, title, text) `entries`, and return `path`."""
    items = "".join(
        f"<item><guid isPermaLink='false'>{guid}</guid><title>{escape(title)}</title>"
        f"<description>{escape(text)}</description></item>"
        for guid, title, text in entries
    )
    return write_file(path, f"<rss version='2.0'><channel><title>{path}</title>{items}</channel></rss>")


def parse_feed(body, url="https://news.example/feed"):
    """Return the listing for `body`, a string or bytes, as if it were downloaded from `url`."""
    content = Content(body.encode() if isinstance(body, str) else body)
    return read_listing(content, url, url, requires_feed=True)


def add_feed(url, userinfo=""):
    """Subscribe to `url` as a trusted source, with `userinfo` inserted before the host."""
    add_subscriptions([Source.from_user_input(url.replace("//", f"//{userinfo}"))])


def show_digest(*sources, **options):
    """Make a digest of `sources` with `options`, mark it as shown, and return its stories."""
    mark_shown(digest := make_digest(sources, **options))
    return digest.stories


def get_titles(digest):
    """Return the titles of the stories of `digest`."""
    return [story.title for story in digest.stories]
