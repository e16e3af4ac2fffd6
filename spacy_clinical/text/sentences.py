"""Sentences in clinical text, where a line break may end a list item or only wrap a line."""

import re
from itertools import pairwise

from .tokenizer import Token, find_tokens

MAX_SENTENCE_TOKENS = 60
_ABBREVIATIONS = frozenset("dr mr mrs ms st vs approx pt hx dx fx abd sx bilat prob poss susp rt lt".split())
_ITEM_START = re.compile(r"[-*#•>\[]|\d{1,2}[.)]\s|[\w /&]{1,30}:")
_WRAP_WIDTHS = range(35, 101)


def _ends_sentence(tokens: list[Token], index: int) -> bool:
    """Whether the token before `index` does."""
    before, mark, after = tokens[max(index - 2, 0)], tokens[index - 1], tokens[index]
    if mark.text[0] in "!;":
        return True
    if mark.text[0] != "." or before.text.lower() in _ABBREVIATIONS or (len(before.text) == 1 and after.text.islower()):
        return False
    return mark.end < after.start or (len(before.text) > 2 and after.text.isalpha())


def _only_wraps(text: str, line_length: int, longest_line: int, before: Token, after: Token) -> bool:
    if line_length < _WRAP_WIDTHS.start or _ITEM_START.match(text, after.start) or before.text == ":":
        return False
    is_full = longest_line in _WRAP_WIDTHS and line_length + len(after.text) + 10 >= longest_line
    return is_full or after.text.islower() or before.text == ","


def split_sentences(text: str, tokens: list[Token]) -> list[range]:
    """Ranges of token indices that hold each token once, none longer than `MAX_SENTENCE_TOKENS`."""
    longest_line = max(map(len, text.splitlines()), default=0)
    sentences = []
    first = line_start = 0
    for index in range(1, len(tokens)):
        before, after = tokens[index - 1], tokens[index]
        breaks = len(f"{text[before.end : after.start]}.".splitlines()) - 1
        ends_line = breaks > 1 or (
            breaks and not _only_wraps(text, before.end - line_start, longest_line, before, after)
        )
        is_long = index - first >= MAX_SENTENCE_TOKENS - (15 if before.text == "," else 0)
        if ends_line or is_long or _ends_sentence(tokens, index):
            sentences.append(range(first, index))
            first = index
        if breaks:
            line_start = after.start
    return [*sentences, range(first, len(tokens))] if tokens else []


def sentence_texts(text: str) -> list[str]:
    """Each with the white space after it."""
    tokens = find_tokens(text)
    starts = [tokens[sentence.start].start for sentence in split_sentences(text, tokens)]
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]
