"""The stretches of a note where the fast network is unsure, which are all that the encoder need read."""

import numpy

# Below this the encoder hardly ever overrules the fast network. A high sensitivity lowers it.
_LEAST_CHANCE = 0.0004
_SHARE_OF_THRESHOLD = 0.005
_SURE_TAG = 0.97
# Tokens of context on each side of a doubt. The outermost have none themselves, so the encoder does not judge them.
_CONTEXT, _UNJUDGED = 16, 10
# Past this share the whole note is read: one with many doubts gains most from its full context.
_MOST_OF_A_NOTE = 0.25


def find_doubts(fast: numpy.ndarray, threshold: float) -> list[range]:
    """fast: (tokens, tags). threshold: the chance at which a word goes."""
    count, least = len(fast), min(_LEAST_CHANCE, threshold * _SHARE_OF_THRESHOLD)
    places = numpy.flatnonzero((1 - fast[:, 0] > least) & (fast[:, 1:].max(axis=1, initial=0) < _SURE_TAG))
    groups = numpy.split(places, numpy.flatnonzero(numpy.diff(places) > 2 * _CONTEXT) + 1) if len(places) else []
    doubts = [range(max(0, group[0] - _CONTEXT), min(count, group[-1] + _CONTEXT + 1)) for group in groups]
    return [range(count)] if sum(map(len, doubts)) > _MOST_OF_A_NOTE * count else doubts


def judged(doubt: range, count: int) -> slice:
    """count: the note's tokens."""
    return slice(doubt.start + _UNJUDGED * (doubt.start > 0), doubt.stop - _UNJUDGED * (doubt.stop < count))
