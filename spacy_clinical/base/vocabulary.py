"""The only words of its training notes that a model may store."""

from collections import Counter
from collections.abc import Iterable

from spacy.tokens import Doc

from ..text.spans import coverage, get_gold_identifiers
from ..text.tokenizer import find_tokens, plain

MIN_NOTES = 3


def safe_words(docs: Iterable[Doc]) -> list[str]:
    """Lower-cased words that occur in several distinct notes and never inside an identifier. Numbers never do."""
    notes_with: Counter[str] = Counter()
    identifying = set()
    seen = set()
    for doc in docs:
        text = doc.text
        covered = coverage(get_gold_identifiers(doc), len(text))
        words = set()
        for token in find_tokens(text):
            word = plain(token.text).lower()
            words.add(word)
            if word.isdigit() or (word.isalpha() and any(covered[token.start : token.end])):
                identifying.add(word)
        if text not in seen:
            seen.add(text)
            notes_with.update(words)
    return sorted(word for word, count in notes_with.items() if count >= MIN_NOTES and word not in identifying)
