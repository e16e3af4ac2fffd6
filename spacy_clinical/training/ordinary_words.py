"""The list of words that are no names, which the matching of known names consults."""

from collections import Counter
from pathlib import Path

from ..corpora.notes import LabelledNote
from ..text.tokenizer import find_tokens, plain

_MIN_NOTES = 2


def write_ordinary_words(notes: list[LabelledNote], path: Path) -> None:
    """A word that notes of mixed case write in lower case is listed so, and any other with a capital."""
    in_lower_case: Counter[str] = Counter()
    in_any_case: Counter[str] = Counter()
    for note in notes:
        outside = " ".join(text for text, label in note.segments if not label)
        words = {word for token in find_tokens(outside) if (word := plain(token.text)).isalpha() and len(word) > 1}
        in_any_case.update({word.lower() for word in words})
        if sum(map(str.istitle, words)) > len(words) / 20:
            in_lower_case.update(filter(str.islower, words))
    listed = [
        word if in_lower_case[word] >= _MIN_NOTES else word.title()
        for word, count in sorted(in_any_case.items())
        if count >= _MIN_NOTES
    ]
    path.write_text("\n".join(listed) + "\n", encoding="utf-8")
