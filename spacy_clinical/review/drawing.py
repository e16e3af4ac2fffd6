"""A Doc as HTML, for a notebook."""

from collections.abc import Iterator
from html import escape

from spacy.tokens import Doc

from ..text.spans import get_gold_identifiers
from .colours import hue_of

_TEXT = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.9;flex:1 1 22em;min-width:0"
_CELL = "text-align:left;padding:3px 14px 3px 0;vertical-align:top"


class Drawing(str):
    """A notebook shows it. Elsewhere it is the HTML itself."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        """A notebook also stores this, and a log might."""
        return "<a drawing of a note>"


def _as_text(text: str) -> str:
    # A notebook would take what stands between two dollar signs for mathematics.
    return escape(text).replace("$", "<span>$</span>")


def _marked(text: str, spans: list[tuple[int, int, str]], *, with_labels: bool) -> Iterator[str]:
    yield f'<div style="{_TEXT}">'
    position = 0
    for start, end, label in spans:
        style = f"background:hsl({hue_of(label)} 85% 87%);color:#1b2430;padding:1px 3px;border-radius:3px"
        tag = f'<sup style="font-size:.62em;font-weight:700;margin-left:3px">{_as_text(label)}</sup>' * with_labels
        yield f'{_as_text(text[position:start])}<mark style="{style}">{_as_text(text[start:end])}{tag}</mark>'
        position = end
    yield f"{_as_text(text[position:])}</div>"


def _codes(doc: Doc) -> Iterator[str]:
    rows, text = [("Code", "Score", "Description", "Evidence")], doc.text
    for code in doc._.icd_codes:
        quotes = dict.fromkeys(text[each["start"] : each["end"]] for each in code["evidence"])
        description = " ".join([code["description"], *(f"({flag})" for flag in code["flags"])])
        rows.append((code["code"], f"{code['score']:.2f}", description, " … ".join(quotes)))
    yield '<table style="margin-top:1em;border-collapse:collapse">'
    for number, row in enumerate(rows):
        cell = "td" if number else "th"
        yield from ("<tr>", *(f'<{cell} style="{_CELL}">{_as_text(each)}</{cell}>' for each in row), "</tr>")
    yield "</table>"


def draw(doc: Doc, *, original: bool) -> Drawing:
    if not isinstance(doc, Doc):
        raise TypeError(f"draw takes one Doc, as in draw(nlp(text)), and was given a {type(doc).__name__}.")
    spans = [span[:3] for span in get_gold_identifiers(doc)]
    if not original and doc._.redacted is None:
        raise ValueError("This Doc has no redacted text. Run a pipeline with a redactor on it.")
    parts = [*_marked(doc.text, spans, with_labels=True)] if original else []
    if doc._.redacted is not None:
        spans = [(each["redacted_start"], each["redacted_end"], each["label"]) for each in doc._.replacements]
        parts += _marked(doc._.redacted, spans, with_labels=False)
    codes = "".join(_codes(doc)) if doc._.icd_codes else ""
    panes = f'<div style="display:flex;flex-wrap:wrap;gap:1em 2.5em">{"".join(parts)}</div>'
    return Drawing(f'<div class="tex2jax_ignore mathjax_ignore">{panes}{codes}</div>')
