"""Print the Python API reference, which is generated from the docstrings.

Usage: write_api_reference.py > docs/api.md

The exit status is 1 if a public object has no docstring, or if a docstring and its signature disagree.
"""

import re
import sys
import textwrap
from pathlib import Path

import griffe

SOURCE_DIRECTORY = Path(__file__).parent.parent / "src"
# The modules whose `__all__` is public, and the other public objects.
PUBLIC_MODULES = ("nutgraf", "nutgraf.digest")
PUBLIC_OBJECTS = {
    "Frameworks": (
        "nutgraf.integrations.langchain.NutgrafCompressor",
        "nutgraf.integrations.llama_index.NutgrafPostprocessor",
    ),
    "Custom methods": (
        "nutgraf.methods.Method",
        "nutgraf.selection.scores.Scores",
        "nutgraf.methods.neural.entities.named_entities",
    ),
}
# These have public names because nutgraf's other packages or a framework call them. They are not for users.
INTERNAL_MEMBERS = {
    "Document": ("analysis_cache", "extract_text", "get_seconds"),
    "NutgrafPostprocessor": ("class_name",),
    "Profile": (
        "add_entries",
        "apply_reversal",
        "begin_transaction",
        "get_entries",
        "get_snapshot",
        "record_reversal",
        "remove_entry",
        "replace_entries",
    ),
    "Scores": ("validate",),
    "Summarizer": ("analyze_source", "score_document", "select_summary"),
}
LINE_LENGTH = 110
INTRODUCTION = "`scripts/write_api_reference.py` writes this page from the docstrings."


def get_parameters(function):
    """Return the parameters of `function` that a caller passes."""
    return [parameter for parameter in function.parameters if parameter.name not in ("self", "cls")]


def get_constructor(definition):
    """Return the `__init__` of the class `definition`, or None if it is inherited or generated."""
    constructor = definition.members.get("__init__")
    return constructor if constructor is not None and constructor.lineno else None


def list_public_members(definition):
    """Return the public methods and properties of `definition`, which are none unless it is a class."""
    return [
        member
        for name, member in (definition.members if definition.is_class else {}).items()
        if not name.startswith("_")
        and name not in INTERNAL_MEMBERS.get(definition.name, ())
        and (member.is_function or "property" in member.labels)
    ]


def find_docstring_errors(definition):
    """Yield a message for each disagreement between the docstring and the signature of `definition`."""
    if not definition.docstring:
        yield f"{definition.path} has no docstring"
        return
    function = get_constructor(definition) if definition.is_class else definition
    if function is None or not function.is_function:
        return
    names = {parameter.name for parameter in get_parameters(function)}
    listed_names = {
        entry.name.lstrip("*")
        for section in definition.docstring.parsed
        if section.kind == "parameters"
        for entry in section.value
    }
    mentioned_names = set(re.findall(r"`(\w+)", definition.docstring.value))
    for name in sorted(names - listed_names - mentioned_names):
        yield f"{definition.path} does not document the parameter {name!r}"
    for name in sorted(listed_names - names):
        yield f"{definition.path} documents the unknown parameter {name!r}"


def format_signature(name, function, has_return_type):
    """Return a code block with the signature of `function` under `name`."""
    parameters = []
    for parameter in get_parameters(function):
        if parameter.kind == "keyword-only" and not any(text.startswith("*") for text in parameters):
            parameters.append("*")
        prefix = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind, "")
        annotation = f": {parameter.annotation}" if parameter.annotation else ""
        default = f" = {parameter.default}" if parameter.default and not prefix else ""
        parameters.append(f"{prefix}{parameter.name}{annotation}{default}")
    return_type = f" -> {function.returns}" if has_return_type else ""
    signature = f"{name}({', '.join(parameters)}){return_type}"
    if len(signature) > LINE_LENGTH:
        signature = f"{name}(\n{textwrap.indent(',\n'.join(parameters), '    ')},\n){return_type}"
    return f"```\n{signature}\n```"


def format_section(section):
    """Return one parsed `section` of a docstring as Markdown."""
    if section.kind == "text":
        return section.value
    lines = []
    for entry in section.value:
        label = entry.annotation if section.kind == "raises" else entry.name
        description = " ".join(entry.description.split())
        lines.append(f"- `{label}`: {description}" if label else f"- {description}")
    return f"{section.kind.value.capitalize()}:\n\n" + "\n".join(lines)


def generate_paragraphs(name, definition, heading_level=3):
    """Yield the Markdown paragraphs for `definition` and its public members, under the heading `name`."""
    yield f"{'#' * heading_level} {name}"
    if definition.is_function:
        yield format_signature(name, definition, has_return_type=True)
    elif definition.is_class and (constructor := get_constructor(definition)):
        yield format_signature(name, constructor, has_return_type=False)
    yield from map(format_section, definition.docstring.parsed)
    for member in list_public_members(definition):
        yield from generate_paragraphs(f"{definition.name}.{member.name}", member, heading_level + 1)


def load_public_objects():
    """Return the public objects by heading, each as a mapping from its import path to its definition."""
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    package = griffe.load(
        "nutgraf", search_paths=[SOURCE_DIRECTORY], docstring_parser="google", docstring_options=options
    )
    modules = package.modules_collection
    paths = {
        module: [f"{module}.{name}" for name in modules[module].exports if not name.startswith("_")]
        for module in PUBLIC_MODULES
    }
    return {
        heading: {
            path: member.final_target if (member := modules[path]).is_alias else member
            for path in sorted(group, key=lambda path: path.rpartition(".")[2][0].isupper())
        }
        for heading, group in (paths | PUBLIC_OBJECTS).items()
    }


def main():
    """Print the reference, or exit with the errors in the docstrings."""
    groups = load_public_objects()
    errors = [
        error
        for definitions in groups.values()
        for definition in definitions.values()
        for member in (definition, *list_public_members(definition))
        for error in find_docstring_errors(member)
    ]
    if errors:
        sys.exit("\n".join(errors))
    paragraphs = ["# Python API", INTRODUCTION]
    for heading, definitions in groups.items():
        paragraphs.append(f"## {heading}")
        paragraphs.append(
            ", ".join(
                f"[{definition.name}](#{path.lower().replace('.', '')})"
                for path, definition in definitions.items()
            )
        )
        for path, definition in definitions.items():
            paragraphs += generate_paragraphs(path, definition)
    print("\n\n".join(paragraphs))


if __name__ == "__main__":
    main()
