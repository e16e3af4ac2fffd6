"""Fits the components' calibrations, and the tagger's default sensitivity, on notes that they were not trained on."""

from collections.abc import Iterable, Iterator, Mapping

import numpy
from spacy.training import Example

from ..corpora.notes import LabelledNote
from ..deid.calibration import fit_calibration
from ..deid.tagger import DeidTagger
from ..evaluation.curve import SENSITIVITIES, TaggedNotes
from ..icd.coder import IcdCoder
from ..icd.rules.combinations import parts_of
from ..icd.scorer import gold_codes
from ..nn.platt import fit_line

# The default is the highest sensitivity that keeps this word precision. Our held-out notes are dense in look-alikes.
_LEAST_PRECISION = {"accurate": 0.9, "fast": 0.89}
# The two networks err in different places, so the accurate profile hears both.
_FAST_SHARE = 0.4
# The many hopeless candidates would bend the line away from the scores that anyone reads.
_LEAST_LOG_ODDS = -4.0


def fit_operating_point(tagger: DeidTagger, notes: list[LabelledNote]) -> dict[str, object]:
    """RETURNS: what the tagger now keeps in its `cfg` for its profile."""
    is_blended = tagger.profile == "accurate" and "fast" in tagger.cfg["profiles"]
    fitted: dict[str, object] = {"fast_share": _FAST_SHARE} if is_blended else {}
    tagger.cfg["profiles"][tagger.profile] = fitted
    fitted["calibration"] = fit_calibration(*TaggedNotes(tagger, notes).words())
    curve = TaggedNotes(tagger, notes).curve()
    precise = [sensitivity for sensitivity, (_, p) in curve.items() if p >= _LEAST_PRECISION[tagger.profile]]
    fitted["sensitivity"] = max(precise, default=SENSITIVITIES[len(SENSITIVITIES) // 2])
    return fitted


def _judged(coder: IcdCoder, mode: str, examples: Iterable[Example]) -> Iterator[tuple[float, bool]]:
    """Each candidate's log odds, and whether it is right. A part that the rules join into a gold code is."""
    for example in examples:
        note = coder.read(example.reference)
        note.visit = note.visit._replace(mode=mode)
        if scored := coder.model.predict([note])[0]:
            right = gold_codes(example.reference)
            right = right.union(*map(parts_of, right)) if mode == "billing" else right
            pairs = zip(scored.outputs.logits.tolist(), scored.codes, strict=True)
            yield from ((odds, code in right) for odds, code in pairs if odds > _LEAST_LOG_ODDS)


def calibrate_coder(coder: IcdCoder, examples: Mapping[str, Iterable[Example]]) -> dict[str, list[float]]:
    """examples: by mode. RETURNS: what the coder now keeps in its `cfg`."""
    judged = {mode: list(_judged(coder, mode, each)) for mode, each in examples.items()}
    coder.cfg["calibration"] = {mode: fit_line(*numpy.array(pairs).T) for mode, pairs in judged.items() if pairs}
    return coder.cfg["calibration"]
