"""Fine-tunes each of the tagger's networks on a site's notes, in batches that are mostly our own."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain, count
from random import Random

from spacy.language import Language
from spacy.training import Example

from ...base.shim import trainable_weights
from ...corpora.gazetteers import read_gazetteers
from ...corpora.notes import LabelledNote, Segment
from ...deid.labels import I2B2_LABELS, ID_LABELS, NAME_LABELS
from ...deid.tagger import DeidTagger
from ...text.spans import UNSURE
from ..identifiers import IdentifierSource
from ..synthesis import Synthesiser, cut_excerpts
from .own_notes import own_asset, own_notes
from .schedule import steps_of

_EXCERPT_TOKENS = 100
# For each profile: the peak rate, and the site's tokens in a batch. The fast network's steps are cheap.
_RECIPES = {"accurate": (0.001, 400), "fast": (0.002, 1000)}
_PASSES, _LEAST_STEPS, _MOST_STEPS = 6, 60, 300
_NOTES_A_SYNTHESIS = 300
_KEPT_SHARE = 0.4
_OWN_PARTS = 3
# Going back this share of the way to the old weights undoes much of the forgetting, and little of the learning.
_STEP_BACK = 0.25

Excerpts = Iterator[LabelledNote]


def _varied(note: LabelledNote, source: IdentifierSource, rng: Random) -> LabelledNote:
    """New values in the site's own formats, so that the tagger learns those and the places where they stand."""
    chosen: dict[str, str] = {}
    segments: list[Segment] = []
    for text, label in note.segments:
        if label and label != UNSURE and rng.random() > _KEPT_SHARE:
            if label in (*ID_LABELS, "USERNAME") and rng.random() < 0.5:
                text = source.scramble(text)
            elif label in (*NAME_LABELS, "DATE", "AGE"):
                text = source.replace(text, label, segments[-1][0][-10:] if segments else "", chosen)
            else:
                text = source.new_digits(text)
        segments.append((text, label))
    return replace(note, segments=tuple(segments))


def _site_excerpts(notes: list[LabelledNote], rng: Random) -> Excerpts:
    source = IdentifierSource(notes, read_gazetteers(None), rng)
    while True:
        excerpts = [each for note in notes for each in cut_excerpts(_varied(note, source, rng), _EXCERPT_TOKENS, rng)]
        yield from rng.sample(excerpts, len(excerpts))


def _own_excerpts(seed: int) -> Excerpts:
    notes, names, terms = own_notes("notes", "train"), own_asset("names.tsv"), own_asset("terms.tsv")
    synthesiser = Synthesiser(notes, None, seed, share=_NOTES_A_SYNTHESIS / len(notes), names=names, terms=terms)
    return chain.from_iterable(synthesiser.excerpts(tokens=_EXCERPT_TOKENS) for _ in count())


def _take(excerpts: Excerpts, tokens: int, nlp: Language) -> Iterator[Example]:
    while tokens > 0:
        yield (example := next(excerpts).to_example(nlp))
        tokens -= len(example)


def _adapt_profile(nlp: Language, tagger: DeidTagger, streams: list[tuple[Excerpts, int]], steps: int) -> None:
    """streams: each with its parts of a batch."""
    rate, tokens = _RECIPES[tagger.profile]
    earlier = [(weights, weights.detach().clone()) for weights in trainable_weights(tagger.model).values()]
    for optimizer in steps_of(f"Identifiers, {tagger.profile}", steps, rate):
        batch = [example for excerpts, parts in streams for example in _take(excerpts, parts * tokens, nlp)]
        tagger.update(batch, sgd=optimizer)
    for weights, start in earlier:
        weights.data.lerp_(start, _STEP_BACK)


def adapt_tagger(nlp: Language, tagger: DeidTagger, notes: list[LabelledNote], steps: int | None, seed: int) -> None:
    """The blend, calibration and sensitivity stay: a few notes would fit them worse than ours did."""
    tokens = sum(len(nlp.make_doc(note.text)) for note in notes)
    steps = steps or min(max(_PASSES * tokens // _RECIPES["accurate"][1], _LEAST_STEPS), _MOST_STEPS)
    streams = [(_site_excerpts(notes, Random(seed)), 1)]
    # A tagger of the user's own may lack the labels of our notes.
    if set(I2B2_LABELS) <= set(tagger.labels):
        streams.append((_own_excerpts(seed), _OWN_PARTS))
    fitted, chosen = deepcopy(tagger.cfg["profiles"]), tagger.profile
    for profile in fitted:
        tagger.use_profile(profile)
        _adapt_profile(nlp, tagger, streams, steps)
    tagger.use_profile(chosen)
    tagger.cfg["profiles"] = fitted
