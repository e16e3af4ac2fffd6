"""Plain text from a cell or a file that may hold RTF or HTML."""

import html
import re
from collections.abc import Iterator

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from ..errors import Unreadable, reading_as
from . import limits

_RTF_START = "{\\rtf"
_RTF_DELETED = re.compile(r"\{(?=(?:\\[a-z]++-?\d*+ ?){0,20}?\\deleted(?![a-z0]))")
_RTF_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
# The library leaves these parts out, and they hold the patient's name or a part of the note.
_RTF_ASIDE = re.compile(
    r"(?<!\\)(?:\\\*)?\\(?:(?:header|footer)[flr]?|footnote|annotation|shp|shpinst|shptxt)(?![a-z])"
)

_BLOCKS = "p|div|br|hr|tr|li|ul|ol|dl|dt|dd|h[1-6]|table|pre|blockquote|section|article|header|footer|title|caption"
_INLINE = (
    "html|head|body|meta|link|span|font|a|b|i|u|s|em|strong|small|big|sub|sup|center|mark|code|ins|del|strike|label|"
    r"form|input|select|option|textarea|button|img|thead|tbody|tfoot|colgroup|col|wbr|nobr|[a-z]{1,3}:\w+"
)
_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_SWITCHES = "nowrap|noshade|hidden|border|checked|selected|disabled|readonly"
_ATTRIBUTES = rf"(?:\s++(?:[\w:.-]++\s*+=\s*+{_VALUE}|{_SWITCHES}))*+\s*+/?"
# Only HTML's own names count, so that "<LOD and >5" or "<ann@example.org>" stays.
_TAG = re.compile(rf"<(/?)(?:({_BLOCKS})|(td|th)|(script|style|xml)|{_INLINE}){_ATTRIBUTES}>|<![^<>]*+>", re.IGNORECASE)
_INPUT = re.compile(r'<input\b[^>]*?\bvalue="([^"]*)"', re.IGNORECASE)
_HTML_START = re.compile(r"\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,8});")


def is_rtf(text: str) -> bool:
    return _RTF_START in text


def is_html_page(text: str) -> bool:
    return bool(_HTML_START.match(text))


def _rtf_parts(rtf: str) -> Iterator[str]:
    """The text of each document, and what stands between them: an addendum may follow its note in one cell."""
    depth = start = 0
    for brace in _RTF_BRACE.finditer(rtf):
        if brace[0] == "{" and (depth or rtf.startswith(_RTF_START, brace.start())):
            if not depth:
                yield rtf[start : brace.start()]
                start = brace.start()
            if (depth := depth + 1) > limits.NESTING:
                raise Unreadable(limits.TOO_DEEP)
        elif brace[0] == "}" and depth and not (depth := depth - 1):
            # The space keeps the library's search for links, which is not linear, from matching.
            document = rtf[start : brace.end()].replace("\\fldinst{", "\\fldinst {")
            yield rtf_to_text(_RTF_ASIDE.sub(r"\\par", _RTF_DELETED.sub(r"{\\*", document)), errors="replace")
            start = brace.end()
    if depth:
        raise Unreadable("its RTF is cut short")
    yield rtf[start:]


def _from_rtf(rtf: str) -> str:
    with reading_as("RTF"):
        text = "\n".join(filter(None, (part.strip("\0\ufeff \r\n") for part in _rtf_parts(remove_pict_groups(rtf)))))
    if not text and "\\pict" in rtf:
        raise Unreadable("it holds only a picture. Run it through OCR first")
    return text


def _from_html(page: str) -> str:
    first, *rest = page.split("<!--")
    page = first + "".join(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)
    tags = list(_TAG.finditer(page))
    # Line ends mean something only where no tag gives the layout.
    is_laid_out = any(tag[2] for tag in tags) and not any((tag[2] or "").lower() == "pre" for tag in tags)
    parts, position, is_hidden = [], 0, False
    for tag in [*tags, None]:
        text = page[position : tag.start() if tag else None]
        if not is_hidden or not tag:
            parts.append(re.sub(r"\s+", " ", text) if is_laid_out else text)
        if tag:
            closes, block, cell, hidden = tag.groups()
            is_hidden = not closes if hidden else is_hidden
            parts += [f" {value[1]} "] if (value := _INPUT.match(tag[0])) else []
            parts.append("\n" if (block or "").lower() == "br" else "\0" if block else "\t" * bool(cell and not closes))
            position = tag.end()
    # NULs stand for the edges of blocks, of which a run is one line end.
    blocks = (block.strip(" \t") for block in "".join(parts).split("\0"))
    lines = "\n".join(filter(None, blocks)).split("\n")
    text = "\n".join(line.strip(" ") for line in lines) if is_laid_out else "\n".join(lines)
    if not text.strip() and "<img" in page.lower():
        raise Unreadable("it holds only a picture. Run it through OCR first")
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\xa0", " ").strip()


def plain_text(text: str, *, may_be_html: bool = True) -> str:
    """A note as the pipeline takes it: with no markup, no NUL and no half of a surrogate pair."""
    if is_rtf(text):
        text = _from_rtf(text)
    elif may_be_html and any(tag[0][1] != "!" for tag in _TAG.finditer(text.replace("\0", ""))):
        text = _from_html(text.replace("\0", ""))
    text = text.replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if len(text) > limits.NOTE_CHARACTERS:
        raise Unreadable(limits.NOTE_TOO_LONG)
    return text
