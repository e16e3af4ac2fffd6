"""A lossless tokenizer for clinical text, linear in time.

It cuts between letters, digits and punctuation, so an identifier glued to its neighbour (`MRN:12345`, `92yo`,
`3/4/2020,Dr`) has tokens of its own. The components call `find_tokens` themselves, so they read a note the same
way in a pipeline with another tokenizer.
"""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import regex
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab

from .privacy import ReadsNotes, keep_notes_out_of_saves

# Accents and invisible characters stay in their word. Runs end at 40 characters, so no token is huge.
_TOKEN = regex.compile(
    r"""
      \p{L} (?: (?! (?<=\p{Ll}{3}) \p{Lu} ) [\p{L}\p{M}\p{Cf}] ){0,39}   # "seenDr" splits, "McCoy" does not
    | \p{N} [\p{N}\p{Cf}]{0,39}
    | (\S) \1{0,39}
    """,
    regex.VERBOSE,
)
# Some signs, such as a lone accent, decompose into a space and a mark.
_UNSEEN = regex.compile(r"[\p{M}\p{Cf}\s]")
_PLAIN_PUNCTUATION = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "-----''\"\"")

# Unicode does not take these apart, but people who type them without their marks do.
_STROKED_LETTERS = str.maketrans(dict(zip("øłđðıħ", "olddih", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"})


class Token(NamedTuple):
    text: str
    start: int
    end: int


def find_tokens(text: str) -> list[Token]:
    """Everything in `text` but its white space."""
    return [Token(match[0], *match.span()) for match in _TOKEN.finditer(text)]


def plain(word: str) -> str:
    """The word without accents, invisible characters or typographic forms. Case stays."""
    if word.isascii():
        return word
    return _UNSEEN.sub("", unicodedata.normalize("NFKD", word)).translate(_PLAIN_PUNCTUATION) or "?"


def essence(text: str) -> str:
    """What is left of a value without its case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, plain(text).casefold())).translate(_STROKED_LETTERS)


class ClinicalTokenizer(ReadsNotes):
    """It has no settings and no cache, so there is nothing to save."""

    def __init__(self, vocab: Vocab) -> None:
        keep_notes_out_of_saves()
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        words: list[str] = []
        spaces: list[bool] = []
        position = 0
        for word, start, end in [*find_tokens(text), Token("", len(text), len(text))]:
            if words and position < start and text[position] == " ":
                spaces[-1] = True
                position += 1
            for part in (text[position:start], word):
                if part:
                    words.append(part)
                    spaces.append(False)
            position = end
        try:
            return Doc(self.vocab, words=words, spaces=spaces)
        except UnicodeEncodeError:
            # The original error carries a piece of the note.
            raise ValueError("The note is not valid Unicode: it holds half of a surrogate pair.") from None

    def to_bytes(self, **_: Any) -> bytes:
        return b""

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        return self

    def to_disk(self, path: Path, **_: Any) -> None:
        pass

    def from_disk(self, path: Path, **_: Any) -> Self:
        return self


def _create_tokenizer(nlp: Language) -> ClinicalTokenizer:
    return ClinicalTokenizer(nlp.vocab)


@registry.tokenizers("spacy_clinical.Tokenizer.v1")
def make_tokenizer() -> Callable[[Language], ClinicalTokenizer]:
    return _create_tokenizer
