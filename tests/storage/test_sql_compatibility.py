"""The SQL in the source must run on SQLite 3.34, the version in RHEL 9."""

import ast
import re

import pytest

from tests.helpers import ROOT

NEWER_SYNTAX_PATTERN = re.compile(
    r"ON\s+CONFLICT\s+DO\s+UPDATE|ON\s+CONFLICT\b[^;]*\bDO\b[^;]*\bON\s+CONFLICT"  # 3.35
    r"|\bRETURNING\b|\bDROP\s+COLUMN\b|\bMATERIALIZED\b"  # 3.35
    r"|\)\s*STRICT\b|\bpragma_table_list\b"  # 3.37
    r"|\b(?:RIGHT|FULL)\s+(?:OUTER\s+)?JOIN\b|\bDISTINCT\s+FROM\b"  # 3.39
    r"|\b(?:SELECT|INSERT|UPDATE|DELETE)\b[^;]*(?:->|\b(?i:unixepoch|format|concat|concat_ws|string_agg|unhex"
    r"|octet_length|timediff|jsonb\w*|ceil|floor|ln|log|exp|pow|sqrt|sign)\()"  # 3.35 to 3.45
)


def find_newer_syntax(source):
    """Return the matches in the string literals of Python `source`, with adjacent literals joined."""
    literals = [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    return [
        match for text in literals if isinstance(text, str) for match in NEWER_SYNTAX_PATTERN.findall(text)
    ]


def test_source_sql_avoids_syntax_newer_than_sqlite_3_34():
    result = {path: find_newer_syntax(path.read_bytes()) for path in (ROOT / "src").rglob("*.py")}
    assert result and not {path: matches for path, matches in result.items() if matches}


@pytest.mark.parametrize(
    "source, expected",
    [
        ('"INSERT INTO t VALUES (?) ON CONFLICT " "DO UPDATE SET a = 1"', True),
        ('f"DELETE FROM {table} RETURNING a"', True),
        ('"SELECT unixepoch()"', True),
        ('"INSERT INTO t VALUES (?) ON CONFLICT (a) DO UPDATE SET b = iif(a, 1, 2)"', False),
    ],
)
def test_find_newer_syntax_detects_statements(source, expected):
    assert bool(find_newer_syntax(source)) == expected
