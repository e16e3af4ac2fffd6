"""Where in a note the network looked for a code."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .features import context_words
from .scored import ScoredNote, attended

Stretch = tuple[int, int]


def _rows(scored: ScoredNote, code: dict[str, Any]) -> Iterator[int]:
    """The rules may have made the code out of others. Those are the likeliest that rest on its evidence."""
    if code["code"] in scored.mentions or not scored.mentions:
        yield from (row for row, each in enumerate(scored.codes) if each == code["code"])
        return
    wanted = {(each["start"], each["end"]) for each in code["evidence"]}
    for row in scored.outputs.logits.argsort(descending=True).tolist():
        mentions = attended(scored.mentions.get(scored.codes[row], []), scored.outputs.mention_attention[row].tolist())
        if found := wanted.intersection(each for mention in mentions for each in scored.note.offsets(mention.extent)):
            wanted -= found
            yield row


def _scaled(weights: dict[Stretch, float]) -> list[tuple[int, int, float]]:
    most = max(weights.values(), default=0.0)
    return [(*stretch, round(weight / most, 2)) for stretch, weight in sorted(weights.items()) if weight > most / 50]


def attention_to(code: dict[str, Any], scored: ScoredNote) -> dict[str, list[tuple[int, int, float]]]:
    """The `sentences` and `words` that an assigned code attended to, each as a start, an end and a weight up to 1."""
    note, outputs = scored.note, scored.outputs
    sentences: dict[Stretch, float] = defaultdict(float)
    words: dict[Stretch, float] = defaultdict(float)
    for row in _rows(scored, code):
        mentions = scored.mentions.get(scored.codes[row], [])
        weights = outputs.mention_attention[row].tolist(), outputs.word_attention[row].tolist()
        for mention, weight, of_words in zip(mentions, *weights, strict=False):
            sentence = note.sentences[mention.sentence]
            sentences[note.tokens[sentence.start].start, note.tokens[sentence.stop - 1].end] += weight
            for position, role, share in zip(*context_words(mention, sentence), of_words, strict=True):
                for stretch in note.offsets(range(position, position + 1)) if role else ():
                    words[stretch] += weight * share
    return {"sentences": _scaled(sentences), "words": _scaled(words)}
