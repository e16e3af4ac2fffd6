"""Fits a profile's calibration and its default sensitivity, on notes that it was not trained on."""

from ..corpora.notes import LabelledNote
from ..deid.calibration import fit_calibration
from ..deid.tagger import DeidTagger
from ..evaluation.curve import SENSITIVITIES, TaggedNotes

# The default is the highest sensitivity that keeps this word precision. Our held-out notes are dense in look-alikes.
_LEAST_PRECISION = {"accurate": 0.9, "fast": 0.89}
# The two networks err in different places, so the accurate profile hears both.
_FAST_SHARE = 0.4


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
