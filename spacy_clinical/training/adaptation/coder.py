"""Fine-tunes the coder on a site's notes, while it is held to its earlier scores on ours."""

from collections.abc import Sequence
from itertools import islice
from random import Random
from typing import Any

import torch
from spacy.language import Language
from spacy.training import Example

from ...base.shim import network_of
from ...icd.coder import IcdCoder
from ...icd.note import MaskedNote
from ...icd.scored import ScoredNote
from .own_notes import own_notes
from .schedule import endlessly, steps_of

# A few notes justify only a small move: a larger one tips codes near the threshold in everyone else's notes.
_RATE_A_NOTE, _MOST_RATE = 1e-6, 5e-4
_SITE_NOTES, _OWN_NOTES = 4, 8
_PASSES, _LEAST_STEPS, _MOST_STEPS = 8, 40, 400
_REHEARSED = 400
_HOLD = 4.0


def _logits(coder: IcdCoder, notes: list[MaskedNote]) -> list[torch.Tensor | None]:
    """Of the rows that training sees."""
    with torch.no_grad():
        return [scored and scored.outputs.logits for scored in coder.model.begin_update(notes)[0]]


def _pull(scored: ScoredNote, earlier: torch.Tensor) -> torch.Tensor:
    """The gradient of the cross-entropy with the earlier chances."""
    return _HOLD * (scored.outputs.logits.sigmoid() - earlier.sigmoid()) / _OWN_NOTES


def adapt_coder(nlp: Language, coder: IcdCoder, examples: Sequence[Example], steps: int | None, seed: int) -> None:
    rng = Random(seed)
    steps = steps or min(max(_PASSES * len(examples) // _SITE_NOTES, _LEAST_STEPS), _MOST_STEPS)
    # Dropout alone would move the weights from where the earlier scores hold them.
    for module in network_of(coder.model).modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    pool = [*own_notes("coding", "train"), *own_notes("notes", "train")[::4]]
    own = [coder.read(note.to_example(nlp).reference) for note in rng.sample(pool, min(_REHEARSED, steps * _OWN_NOTES))]
    held = [(note, logits) for note in own if (logits := _logits(coder, [note])[0]) is not None]
    sites, owns = endlessly(examples, rng), endlessly(held, rng)
    for optimizer in steps_of("Codes", steps, min(_RATE_A_NOTE * len(examples), _MOST_RATE)):
        batch, rehearsed = list(islice(sites, _SITE_NOTES)), list(islice(owns, _OWN_NOTES))
        notes = [*(coder.read(example.reference) for example in batch), *(note for note, _ in rehearsed)]
        scored, backprop = coder.model.begin_update(notes)
        pulls = [
            _pull(each, earlier) for each, (_, earlier) in zip(scored[len(batch) :], rehearsed, strict=True) if each
        ]
        d_logits: Any = [*coder.get_loss(batch, scored[: len(batch)])[1], *pulls]
        backprop(d_logits)
        coder.finish_update(optimizer)
