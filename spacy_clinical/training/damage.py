"""The harm that typists and exports do to a note. Labels follow the text."""

import re
from collections.abc import Callable
from random import Random

from ..corpora.notes import Segment

_SCANNED = str.maketrans("lo10", "10lO")


def edit_outside(
    segments: list[Segment], pattern: str, change: Callable[[str], str], rate: float, rng: Random
) -> list[Segment]:
    """Change a share of the pattern's matches outside identifiers."""

    def maybe(match: re.Match[str]) -> str:
        return change(match[0]) if rng.random() < rate else match[0]

    return [(text if label else re.sub(pattern, maybe, text), label) for text, label in segments]


def _misspell(word: str, rng: Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    return word[:at] + rng.choice(["", word[at] * 2, word[at + 1]]) + word[at + 1 :]


def _rewrap(segments: list[Segment], width: int) -> list[Segment]:
    wrapped = []
    column = 0
    for text, label in segments:
        characters = list(text)
        for index, character in enumerate(characters):
            if character == " " and column >= width:
                characters[index] = "\n"
            column = 0 if characters[index] == "\n" else column + 1
        wrapped.append(("".join(characters), label))
    return wrapped


def _hard_wrap(segments: list[Segment], width: int, rng: Random) -> list[Segment]:
    """Break lines after a sign or inside a word, as a fixed-width export or a scanned page does."""
    hyphen = rng.choice(["", "-"])
    wrapped = []
    column = 0
    for text, label in segments:
        characters = list(text)
        for index, character in enumerate(text):
            column = 0 if character == "\n" else column + 1
            if column >= width and character == " ":
                characters[index], column = "\n", 0
            elif column >= width and index + 1 < len(text) and text[index + 1].isalnum():
                characters[index], column = f"{character}{hyphen * character.isalpha()}\n", 0
        wrapped.append(("".join(characters), label))
    return wrapped


def _slip(identifier: str, rng: Random) -> str:
    """A typing or scanning slip in one word of an identifier."""
    if not (words := list(re.finditer(r"[A-Za-z]{5,}|\d{4,}", identifier))):
        return identifier
    word = rng.choice(words)
    slips = [_misspell(word[0], rng), word[0][:2].upper() + word[0][2:], word[0].translate(_SCANNED)]
    return identifier[: word.start()] + rng.choice(slips) + identifier[word.end() :]


def damage(segments: list[Segment], rng: Random) -> list[Segment]:
    if rng.random() < 0.15:
        segments = edit_outside(segments, r"[A-Za-z]{5,}", lambda word: _misspell(word, rng), 0.05, rng)
    if rng.random() < 0.12:
        segments = edit_outside(segments, r"(?<=[,:;.#]) ", lambda _: "", 0.6, rng)
    if rng.random() < 0.12:
        segments = edit_outside(
            segments, r"\b(?:Dr|Mr|Mrs|Ms)\. $", lambda title: rng.choice(["", f"{title[:-2]} "]), 0.8, rng
        )
    if rng.random() < 0.05:
        segments = edit_outside(segments, r"[,.:](?= )", lambda _: "", 0.9, rng)
    if rng.random() < 0.08:
        segments = [(_slip(text, rng) if label and rng.random() < 0.3 else text, label) for text, label in segments]
    layout = rng.random()
    if layout < 0.15:
        segments = _rewrap(segments, rng.randint(35, 80))
    elif layout < 0.25:
        segments = edit_outside(segments, r"\s*\n\s*", lambda _: rng.choice([" ", "  "]), 1, rng)
    elif layout < 0.32:
        segments = edit_outside(segments, r"\n|(?<=[a-z]{4}\.) ", lambda _: "\n\n", 0.5, rng)
    elif layout < 0.36:
        segments = _hard_wrap(segments, rng.randint(30, 72), rng)
    case = rng.random()
    if case < 0.2:
        recase = str.upper if case < 0.08 else str.lower
        segments = [(recase(text), label) for text, label in segments]
    elif case < 0.3:
        segments = [
            (rng.choice([text, text.upper(), text.lower()]) if label else text, label) for text, label in segments
        ]
    return segments
