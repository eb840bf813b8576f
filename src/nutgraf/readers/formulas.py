"""Convert MathML and Word's OMML to one line of text, such as "x² + (a+b)/2"."""

import re
from collections.abc import Callable

from lxml import etree

from nutgraf.readers.blocks import convert_to_superscript

_MAX_DEPTH = 50  # At a greater depth, the structure of a formula is ignored.
_ATOM_PATTERN = re.compile(r"[\w.]*+|.|\([^()]*+\)")
_INVISIBLE_OPERATOR_TABLE = str.maketrans({"\u2061": " ", "\u2062": None, "\u2063": ",", "\u2064": "+"})


def convert_mathml(math: etree._Element) -> str:
    """Return the text of the MathML element `math`, without its annotations."""
    text = _convert_element(math, _join_mathml_children, 0).translate(_INVISIBLE_OPERATOR_TABLE)
    return text or math.get("alttext", "")


def convert_omml(math: etree._Element) -> str:
    """Return the text of the OMML element `math`."""
    return _convert_element(math, _join_omml_children, 0)


def _convert_element(
    element: etree._Element, join_children: Callable[[etree._Element, list[str]], str], depth: int
) -> str:
    """Return the text of `element` at `depth`. `join_children` combines the texts of its children."""
    if depth > _MAX_DEPTH:
        return "".join(element.itertext())
    children = element.iterchildren(etree.Element)
    return join_children(element, [_convert_element(child, join_children, depth + 1) for child in children])


def _join_mathml_children(element: etree._Element, texts: list[str]) -> str:
    """Return the text of the MathML `element`, whose children have `texts`."""
    match _get_local_name(element), texts:
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
        case "mtext", []:
            return element.text or ""
        case "mspace", _:
            return " "
        case "mfrac", [numerator, denominator]:
            return f"{_parenthesize(numerator)}/{_parenthesize(denominator)}"
        case "msup", [base, superscript]:
            return _add_scripts(base, "", superscript)
        case "msub" | "munder", [base, subscript]:
            return _add_scripts(base, subscript, "")
        case "msubsup" | "munderover", [base, subscript, superscript]:
            return f"{_add_scripts(base, subscript, superscript)} "
        case "msqrt", _:
            return _format_root("".join(texts), "")
        case "mroot", [radicand, degree]:
            return _format_root(radicand, degree)
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(texts)}{element.get('close', ')')}"
        case "mtable", _:
            return "; ".join(texts)
        case "mtr", _:
            return " ".join(texts)
    tails = [(child.tail or "").strip() for child in element.iterchildren(etree.Element)]
    return (element.text or "").strip() + "".join(map(str.__add__, texts, tails, strict=True))


def _join_omml_children(element: etree._Element, texts: list[str]) -> str:
    """Return the text of the OMML `element`, whose children have `texts`."""
    names = [_get_local_name(child) for child in element.iterchildren(etree.Element)]
    parts = dict(zip(names, texts, strict=True))
    base, subscript, superscript = (parts.get(name, "") for name in ("e", "sub", "sup"))
    arguments = [text for name, text in zip(names, texts, strict=True) if name in ("e", "mr", "oMath")]
    match _get_local_name(element):
        case "t":
            return element.text or ""
        case "f":
            return f"{_parenthesize(parts.get('num', ''))}/{_parenthesize(parts.get('den', ''))}"
        case "sSup" | "sSub" | "sSubSup":
            return _add_scripts(base, subscript, superscript)
        case "limLow":
            return _add_scripts(base, parts.get("lim", ""), "")
        case "rad":
            return _format_root(base, parts.get("deg", ""))
        case "nary":
            return f"{_add_scripts(_get_omml_character(element, 'chr', '∫'), subscript, superscript)} {base}"
        case "d":
            content = _get_omml_character(element, "sepChr", "|").join(arguments)
            opening = _get_omml_character(element, "begChr", "(")
            return f"{opening}{content}{_get_omml_character(element, 'endChr', ')')}"
        case "acc":
            return base + _get_omml_character(element, "chr", "\u0302")
        case "func" | "mr":
            return " ".join(filter(None, texts))
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(arguments)
    return "".join(texts)


def _get_omml_character(element: etree._Element, name: str, default: str) -> str:
    """Return the character that the property `name` of `element` sets, or `default`."""
    character = element.find(f"{{*}}{_get_local_name(element)}Pr/{{*}}{name}")
    return default if character is None else next(iter(character.values()), default)[:1]


def _add_scripts(base: str, subscript: str, superscript: str) -> str:
    """Return `base` with `subscript` and `superscript`, either of which may be empty."""
    text = f"{base}_{_parenthesize(subscript)}" if subscript else base
    unicode_superscript = convert_to_superscript(superscript)
    has_unicode_form = unicode_superscript != superscript or not superscript.strip("′″‴*°∘†")
    return text + unicode_superscript if has_unicode_form else f"{text}^{_parenthesize(superscript)}"


def _format_root(radicand: str, degree: str) -> str:
    """Return the root of `radicand`, which is the square root if `degree` is empty."""
    return (
        f"{_parenthesize(radicand)}^(1/{_parenthesize(degree)})" if degree else f"√{_parenthesize(radicand)}"
    )


def _parenthesize(text: str) -> str:
    """Return `text` in parentheses, unless it is a single operand."""
    return text if _ATOM_PATTERN.fullmatch(text) else f"({text})"


def _get_local_name(element: etree._Element) -> str:
    """Return the tag of `element` without a namespace or a prefix."""
    return element.tag.rpartition("}")[2].rpartition(":")[2]
