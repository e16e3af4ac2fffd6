"""Whether a note is plainly in another language than the pipeline's, where it would miss names."""

import re
from collections.abc import Container
from functools import cache
from typing import Any

_WORD = re.compile(r"[^\W\d_]+")
_SAMPLED_WORDS = 400
_LONGEST_NAME = 8
_SHARE_OF_STOP_WORDS = 0.2
# In log odds. Terse English, dense with names and Latin, stays under both; a foreign sentence is about twice over.
_LEAST_LEAD = 45
_LEAST_LEAD_A_WORD = 4


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def other_language(text: str, language: str, stop_words: Container[str]) -> str | None:
    """Its ISO code. stop_words: the language's own, which settle most notes with no model loaded."""
    words = _WORD.findall(text)
    # Names come from any language.
    words = [word for word in words if not word.istitle()] or words * (len(words) > _LONGEST_NAME)
    words = [word[:100].lower() for word in words[:: len(words) // _SAMPLED_WORDS + 1]]
    if sum(word in stop_words for word in words) >= _SHARE_OF_STOP_WORDS * len(words):
        return None
    scores = dict(_identifier().rank(" ".join(words)))
    best = max(scores, key=scores.__getitem__)
    lead = scores[best] - scores.get(language, scores[best])
    return best if lead > max(_LEAST_LEAD, _LEAST_LEAD_A_WORD * len(words)) else None
