"""The only words of its training notes that a model may store."""

from collections import Counter
from collections.abc import Callable, Iterable

from spacy.tokens import Doc

from ..text.spans import coverage, get_gold_identifiers, get_unannotated
from ..text.tokenizer import find_tokens, plain

MIN_NOTES = 3


def safe_words(docs: Iterable[Doc], is_public: Callable[[str], bool] = lambda word: False) -> list[str]:
    """Lower-cased words that occur in several distinct notes and never inside an identifier. Numbers never do.

    Where nobody marked the identifiers any word may be one, so there a word counts only if it `is_public`.
    """
    notes_with: Counter[str] = Counter()
    identifying = set()
    seen = set()
    for doc in docs:
        text = doc.text
        covered, unknown = (coverage(find(doc), len(text)) for find in (get_gold_identifiers, get_unannotated))
        words = set()
        for token in find_tokens(text):
            word = plain(token.text).lower()
            if not unknown[token.start] or not word[0].isalnum() or is_public(word):
                words.add(word)
            if word.isdigit() or (word.isalpha() and any(covered[token.start : token.end])):
                identifying.add(word)
        if text not in seen:
            seen.add(text)
            notes_with.update(words)
    return sorted(word for word, count in notes_with.items() if count >= MIN_NOTES and word not in identifying)
