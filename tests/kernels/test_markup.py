"""The kernel that removes tags from XML."""

import pytest

from nutgraf.kernels.markup import unwrap_elements


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", b""),
        (b"<>a>b<", b"<>a>b<"),
        (b"</i><i>a", b"</i>a"),
        (b"<?xml?><!DOCTYPE p><p>a<i>b<br/>c</i><i/>d</p>", b"<?xml?><!DOCTYPE p><p>ab<br/>c<i/>d</p>"),
        (b'<i id="1">a<i>b<i id="2">c</i></i>></i>', b'<i id="1">ab<i id="2">c</i>></i>'),
        ("<i>é</i>船".encode(), "é船".encode()),
    ],
)
def test_unwrap_elements_removes_only_matching_pairs_of_tags(data, expected):
    assert unwrap_elements(data, b"<i>".__eq__) == expected
