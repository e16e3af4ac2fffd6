"""The coder's training text: our notes, open visit notes and case reports, in both modes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..corpora.coded import CodedNote, to_example
from ..corpora.codiesp import CODIESP, read_codiesp
from ..corpora.notes import LabelledNote, read_notes
from ..corpora.open_labels import read_coded_open_notes
from ..corpora.optional import is_present
from ..corpora.phrasings import read_phrasings
from ..icd.coder import MODE, SYNTHESISED
from ..icd.concepts import Concepts, group_sides
from ..icd.terminology import Icd10Cm
from .damage import damage
from .diagnoses import DiagnosisSwapper
from .frames import Framer, read_frames

_SHARES = {"notes": 0.45, "coding": 1.0, "visits": 2.0, "cases": 0.9, "framed": 1.5, "named": 0.08}
_CHANGED_SHARE = 0.6
_FRAMED_MENTIONS_SHARE = 0.15


def _in_mode(example: Example, mode: str, *, is_new: bool) -> Example:
    for doc in (example.reference, example.predicted):
        doc.user_data.update({MODE: mode, SYNTHESISED: is_new})
    return example


class _Mix:
    def __init__(self, notes: Path, coding: Path | None, labels: Path | None, corpora: Path, splits: list[str]) -> None:
        self.notes = read_notes(notes, "train")
        self.coding = read_notes(coding, "train") if coding else []
        self.visits = read_coded_open_notes(labels, corpora, "train") if labels else []
        cases = read_codiesp(corpora / CODIESP, procedures=False) if splits and is_present(corpora / CODIESP) else ()
        self.cases = [case for split, case in cases if split in splits]

    def as_written(self, nlp: Language) -> Iterator[Example]:
        yield from (note.to_example(nlp) for note in (*self.notes, *self.coding, *self.visits))
        yield from (to_example(nlp, case) for case in self.cases)

    def stream(
        self, nlp: Language, phrasings: Path, frames: Path, shares: dict[str, float], seed: int
    ) -> Iterator[Example]:
        rng, phrased, terminology = Random(seed), read_phrasings(phrasings), Icd10Cm()
        swapper = DiagnosisSwapper([*self.notes, *self.coding], phrased, rng)
        framer = Framer(read_frames(frames), phrased, Concepts(terminology, group_sides(terminology)), swapper, rng)

        def damaged(note: LabelledNote, mode: str) -> Example:
            note = replace(note, segments=tuple(damage(list(note.segments), rng)))
            return _in_mode(note.to_example(nlp), mode, is_new=True)

        def example(source: str, note: LabelledNote | CodedNote) -> Example:
            if isinstance(note, CodedNote):
                return _in_mode(to_example(nlp, note), "mentions", is_new=False)
            if source == "framed":
                mode = "mentions" if rng.random() < _FRAMED_MENTIONS_SHARE else "billing"
                return damaged(framer.note(mode), mode)
            if source == "named":
                # Case reports alone would tie that mode to their style.
                named = (code for text, label in note.segments if not label for *_, code in swapper.find(text))
                return damaged(replace(note, codes=(*note.codes, *named)), "mentions")
            if rng.random() >= _CHANGED_SHARE:
                return _in_mode(note.to_example(nlp), "billing", is_new=False)
            note = swapper.swap(note) if rng.random() < 0.7 else note
            return damaged(framer.distract(note) if rng.random() < 0.5 else note, "billing")

        own = self.coding or self.notes
        sources: dict[str, Sequence[LabelledNote | CodedNote]] = {"notes": self.notes, "coding": self.coding}
        sources |= {"visits": self.visits, "cases": self.cases, "framed": own, "named": own}
        while True:
            drawn = [
                (source, note)
                for source, notes in sources.items()
                for note in rng.sample([*notes] * (int(shares[source]) + 1), round(shares[source] * len(notes)))
            ]
            rng.shuffle(drawn)
            yield from (example(*each) for each in drawn)


@registry.readers("spacy_clinical.CodingMix.v1")
def make_coding_mix(
    notes: Path,
    corpora: Path,
    coding: Path | None = None,
    labels: Path | None = None,
    codiesp_splits: list[str] | None = None,
    phrasings: Path | None = None,
    frames: Path | None = None,
    shares: dict[str, float] | None = None,
    seed: int = 0,
) -> Corpus:
    """For the coder. With `phrasings` and `frames` it is an endless stream, and otherwise each note once, as written.

    notes, coding: notes in our format, of which the training split is read.
    labels: the folder of our labels for the open visit notes.
    codiesp_splits: those to learn the `mentions` mode from.
    shares: of each source, how much a pass draws. See configs/icd.cfg.
    """
    if unknown := (shares or {}).keys() - _SHARES.keys():
        raise ValueError(f"Unknown source {min(unknown)!r}. Choose from: {', '.join(_SHARES)}.")

    def read(nlp: Language) -> Iterator[Example]:
        mix = _Mix(Path(notes), coding and Path(coding), labels and Path(labels), Path(corpora), codiesp_splits or [])
        if phrasings and frames:
            return mix.stream(nlp, Path(phrasings), Path(frames), _SHARES | (shares or {}), seed)
        return mix.as_written(nlp)

    return read
