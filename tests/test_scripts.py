"""The benchmarks and scripts refer only to project names that exist.

They are parsed and not imported, because they depend on libraries that the tests do not install.
"""

import ast
import pkgutil

import pytest

from tests.helpers import ROOT

SCRIPT_PATHS = sorted([*ROOT.glob("benchmarks/*.py"), *ROOT.glob("scripts/*.py")])
PROJECT_PACKAGES = ("nutgraf", "tests")


def find_missing_names(source):
    """Return the nonexistent project names that `source` imports, or accesses as attributes of an import."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = {}  # The qualified name for each local name.
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imports |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    qualified_names = set(imports.values())
    for node in nodes:
        if isinstance(node, ast.Attribute) and (parent_name := imports.get(ast.unparse(node.value))):
            qualified_names.add(f"{parent_name}.{node.attr}")

    missing_names = []
    for name in sorted(qualified_names):
        if name.partition(".")[0] in PROJECT_PACKAGES:
            try:
                pkgutil.resolve_name(name)
            except ImportError, AttributeError:
                missing_names.append(name)
    return missing_names


@pytest.mark.parametrize("path", SCRIPT_PATHS, ids=lambda path: path.name)
def test_script_uses_existing_names(path):
    assert find_missing_names(path.read_text("utf-8")) == []


def test_find_missing_names_reports_modules_imports_and_attributes():
    source = (
        "import nutgraf, nutgraf.no_module, third_party\n"
        "from nutgraf.errors import InputError, NoError\n"
        "nutgraf.summarize(nutgraf.no_function())\n"
    )
    expected = ["nutgraf.errors.NoError", "nutgraf.no_function", "nutgraf.no_module"]
    assert find_missing_names(source) == expected
