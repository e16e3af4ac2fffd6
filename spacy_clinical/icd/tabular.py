"""Reads ICD-10-CM's official files: the tabular list's XML, and the order or codes file."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .dotting import ICD10_DIAGNOSIS
from .official_files import Download

# The tabular list's instructions, by their tags. Each is kept as the codes and ranges that it cites.
INSTRUCTIONS = ("excludes1", "codeFirst", "useAdditionalCode")
# By code: the billable titles, the other titles, the 7th characters that a heading takes, and the inclusion terms.
TABLES = ("descriptions", "headings", "extended", "terms", *INSTRUCTIONS)
_CODE = r"[A-Z]\d[\dA](?:\.[\dA-Z]{1,4})?"
_CITED = re.compile(rf"\b({_CODE})\.?-?(?: ?- ?({_CODE}))?")
# An instruction such as "(E08-E13 with .22)" cites only part of its range.
_NARROWED = re.compile(r"\([^()]*\b(?:with|except)\b[^()]*\)")
# The XML says only in prose that a head injury which killed has no later encounter.
_NO_SUCH_CODE = re.compile(r"S06\...[78][DS]")
_ORDER_LINE = re.compile(r"\d{5} (?P<code>[\dA-Z ]{7}) (?P<billable>[01]) .{60} (?P<title>.+)")


def _notes(element: Element, tag: str) -> list[str]:
    return [note.text for note in element.iterfind(f"{tag}/note") if note.text]


def _cited(element: Element, tag: str) -> list[list[str]]:
    cited = (match for note in _notes(element, tag) for match in _CITED.finditer(_NARROWED.sub("", note)))
    return [[match[1], match[2] or match[1]] for match in cited]


def _extensions(element: Element) -> dict[str, str]:
    extensions: dict[str, str] = {}
    for each in element.iterfind("sevenChrDef/*"):
        if each.tag == "extension":
            extensions[each.attrib["char"]] = each.text or ""
        elif extensions and each.text:
            extensions[next(reversed(extensions))] += f"/{each.text}"
    return extensions


def _walk(diag: Element, extensions: dict[str, str], above: list[Element], tables: dict[str, Any]) -> None:
    """above: the chapter and section of a category, whose instructions it takes."""
    code, title = diag.findtext("name") or "", diag.findtext("desc") or ""
    if ICD10_DIAGNOSIS.dotted(code) != code or not title:
        raise ValueError("a <diag> lacks its code or its title")
    if terms := [*_notes(diag, "inclusionTerm"), *_notes(diag, "includes")]:
        tables["terms"][code] = terms
    for tag in INSTRUCTIONS:
        if cited := [each for element in (*above, diag) for each in _cited(element, tag)]:
            tables[tag][code] = cited
    extensions = _extensions(diag) or extensions
    children = diag.findall("diag")
    tables["headings" if children or extensions else "descriptions"][code] = title
    if extensions and not children:
        tables["extended"][code] = "".join(extensions)
    for child in children:
        _walk(child, extensions, [], tables)
    for character, meaning in () if children else extensions.items():
        extended = f"{code:.<4}".ljust(7, "X") + character
        if not _NO_SUCH_CODE.fullmatch(extended):
            tables["descriptions"][extended] = f"{title}, {meaning}"


def read_tabular(xml: str, where: object) -> dict[str, Any]:
    """RETURNS: the `TABLES`."""
    tables: dict[str, Any] = {name: {} for name in TABLES}
    try:
        for chapter in ElementTree.fromstring(xml).iterfind("chapter"):
            for section in chapter.iterfind("section"):
                for diag in section.iterfind("diag"):
                    _walk(diag, {}, [chapter, section], tables)
    except (ElementTree.ParseError, ValueError, KeyError) as error:
        raise ValueError(f"{where}: it is not a whole tabular list ({error}). Download it again.") from None
    if not tables["descriptions"]:
        raise ValueError(f"{where}: it holds no codes.")
    return tables


def read_order_file(download: Download, name: str) -> Iterator[tuple[str, str, bool]]:
    """Each code, its title, and whether it is billable."""
    for where, line in download.lines(name):
        match = _ORDER_LINE.fullmatch(line)
        if not match or not (code := ICD10_DIAGNOSIS.dotted(match["code"])):
            raise ValueError(f"{where}: it is not a fixed-width line of the order file.")
        yield code, match["title"], match["billable"] == "1"
