"""Fine-tunes each of the tagger's networks on a site's notes, while it is held to its earlier scores on ours."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain, count
from random import Random

import torch
from spacy.language import Language
from spacy.training import Example
from torch import Tensor

from ...corpora.gazetteers import read_gazetteers
from ...corpora.notes import LabelledNote, Segment
from ...deid.labels import ID_LABELS, NAME_LABELS
from ...deid.model import CrfScores, TaggerModel
from ...deid.tagger import DeidTagger
from ...deid.windows import TokenizedNote, Window
from ...nn.rnn import length_mask
from ...text.spans import UNSURE
from ..identifiers import IdentifierSource
from ..synthesis import Synthesiser, cut_excerpts
from .own_notes import own_asset, own_notes
from .schedule import steps_of, without_dropout

_EXCERPT_TOKENS = 100
# For each profile: the peak rate, and the tokens of each half of a batch. The fast network's steps are cheap.
_RECIPES = {"accurate": (0.001, 400), "fast": (0.002, 1000)}
_PASSES, _LEAST_STEPS, _MOST_STEPS = 6, 60, 500
_NOTES_A_SYNTHESIS = 300
_KEPT_SHARE = 0.4
_HOLD, _SOFTENING = 6.0, 3.0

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


def _hold(model: TaggerModel, windows: list[Window], earlier: Tensor) -> None:
    """Adds the gradient that pulls each token's scores back to what they were. Softening lets unlikely tags count."""
    with without_dropout(model):
        scores, backprop = model.begin_update(windows)
        now, before = ((each / _SOFTENING).softmax(dim=-1) for each in (scores.emissions, earlier))
        is_token = length_mask(torch.tensor([*map(len, windows)]), now.shape[1])[:, :, None]
        backprop(CrfScores(_HOLD * (now - before) * is_token / len(windows), torch.zeros_like(scores.transitions)))


def _adapt_profile(nlp: Language, tagger: DeidTagger, site: Excerpts, own: Excerpts, steps: int) -> None:
    model, (rate, half) = tagger.model, _RECIPES[tagger.profile]
    batches = (_take(own, half, nlp) for _ in range(steps))
    rehearsed = [[window for each in batch for window in model.windows(TokenizedNote(each.text))] for batch in batches]
    earlier = [model.predict(windows).emissions for windows in rehearsed]
    for step, optimizer in enumerate(steps_of(f"Identifiers, {tagger.profile}", steps, rate)):
        tagger.update(_take(site, half, nlp))
        _hold(model, rehearsed[step], earlier[step])
        tagger.finish_update(optimizer)


def adapt_tagger(nlp: Language, tagger: DeidTagger, notes: list[LabelledNote], steps: int | None, seed: int) -> None:
    """The blend, calibration and sensitivity stay: a few notes would fit them worse than ours did."""
    tokens = sum(len(nlp.make_doc(note.text)) for note in notes)
    steps = steps or min(max(_PASSES * tokens // _RECIPES["accurate"][1], _LEAST_STEPS), _MOST_STEPS)
    site, own = _site_excerpts(notes, Random(seed)), _own_excerpts(seed)
    fitted, chosen = deepcopy(tagger.cfg["profiles"]), tagger.profile
    for profile in fitted:
        tagger.use_profile(profile)
        _adapt_profile(nlp, tagger, site, own, steps)
    tagger.use_profile(chosen)
    tagger.cfg["profiles"] = fitted
