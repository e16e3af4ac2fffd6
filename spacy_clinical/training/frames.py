"""Sentences that assert, deny or suppose a condition, for the many codes that our notes never name."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from random import Random

from ..corpora.notes import LabelledNote
from ..icd.concepts import Concepts
from ..icd.encoders import content_words
from ..icd.finding import is_within
from ..icd.rules.certainty import CODED_ONLY_IF_CONFIRMED
from ..text.decoding import read_text
from .diagnoses import DiagnosisSwapper

# How often each kind is drawn.
_KINDS = {"current": 10, "negated": 2, "uncertain": 2, "hypothetical": 1.5, "relative": 0.7, "past": 0.7, "filler": 3}
_UNCODED = ("negated", "hypothetical", "filler")
_HEADINGS = ("", "", "", "Assessment: ", "ASSESSMENT\n\n", "Impression:\n", "A/P:\n", "Dx: ", "Assessment and Plan\n")
_DETAIL_HEADINGS = ("", "HPI: ", "HISTORY OF PRESENT ILLNESS\n\n", "RESULTS\n\n", "Imaging: ", "PMH: ")
# These have history codes, which a frame cannot tell whether to give.
_HAS_HISTORY_CODE = "C D0 E1 I F1 N20"


def read_frames(path: Path) -> dict[str, list[str]]:
    frames = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip() and not line.startswith("#"):
            kind, _, frame = line.partition("\t")
            if kind not in _KINDS or ("{}" in frame) == (kind == "filler"):
                raise ValueError(f"{path}, line {number}: expected one of {', '.join(_KINDS)}, a tab and a frame.")
            frames[kind].append(frame.strip())
    return frames


class Framer:
    def __init__(
        self,
        frames: dict[str, list[str]],
        phrasings: dict[str, list[str]],
        concepts: Concepts,
        swapper: DiagnosisSwapper,
        rng: Random,
    ) -> None:
        self._frames = frames
        self._phrasings = phrasings
        self._phrased = list(phrasings)
        self._concepts = concepts
        self._titled = [code for code in concepts.descriptions if code[0] not in "VWXY"]
        self._swapper = swapper
        self._rng = rng

    def _sentence(self, kind: str) -> tuple[str, str]:
        """RETURNS: the sentence, and the code that it names or ""."""
        rng = self._rng
        frame = rng.choice(self._frames[kind])
        if kind == "filler":
            return frame, ""
        if kind == "current" and rng.random() < 0.4:
            # Any code can stand alone in a list, in a clinician's words or the official ones.
            code = rng.choice(self._titled if rng.random() < 0.35 else self._phrased)
            return rng.choice(self._phrasings.get(code) or [self._concepts.title(code)]), code
        kinds = ["disease"] * 3 + ["R", "S"] * (kind not in ("uncertain", "relative"))
        code = self._swapper.draw(rng.choice(kinds))
        if kind in ("relative", "past") and is_within(code, _HAS_HISTORY_CODE):
            return self._sentence("filler")
        return frame.replace("{}", rng.choice(self._phrasings[code])), code

    def _scattered(self) -> LabelledNote | None:
        """The history gives the kind of a disease, and the assessment only its name."""
        rng = self._rng
        code = self._swapper.draw(rng.choice(["disease", "disease", "S"]))
        vague = self._concepts.concept_of(code[: 5 if code[0] in "MS" else 3])
        if vague not in self._phrasings or vague == self._concepts.concept_of(code):
            return None
        name, detailed = rng.choice(self._phrasings[vague][:3]), rng.choice(self._phrasings[code])
        if not set(content_words(name)) < set(content_words(detailed)):
            return None
        heading, filler = rng.choice(_DETAIL_HEADINGS), rng.choice(self._frames["filler"])
        history, assessment = (rng.choice(self._frames["current"]).replace("{}", each) for each in (detailed, name))
        text = f"{heading}{history}\n\n{rng.choice(_HEADINGS[3:])}{assessment}\n{filler}"
        return LabelledNote("framed", "list", (code,), ((text, None),))

    def note(self, mode: str) -> LabelledNote:
        rng = self._rng
        if mode == "billing" and rng.random() < 0.15:
            return next(filter(None, (self._scattered() for _ in range(50))), None) or self.note(mode)
        is_inpatient = rng.random() < 0.3
        sentences, codes, taken = [], [], set()
        for kind in rng.choices(list(_KINDS), list(_KINDS.values()), k=rng.choice([1, 1, 2, 3, 4, 5, 6])):
            sentence, code = self._sentence(kind)
            if code[:2] not in taken:
                taken.add(code[:2])
                sentences.append(sentence[:1].upper() + sentence[1:])
                counts = kind == "uncertain" and is_inpatient and not is_within(code, CODED_ONLY_IF_CONFIRMED)
                codes += [code] * bool(code and (kind == "current" or counts or mode == "mentions"))
        layout = rng.choice(["{1}. ", "{1}. ", "{1}\n", "{0}. {1}\n", "- {1}\n", "# {1}\n"])
        text = "".join(layout.format(number, each.rstrip(".")) for number, each in enumerate(sentences, start=1))
        genre = "inpatient list" if is_inpatient else "list"
        return LabelledNote("framed", genre, tuple(codes), ((rng.choice(_HEADINGS) + text.strip(), None),))

    def distract(self, note: LabelledNote) -> LabelledNote:
        """With one more sentence, which changes no code."""
        rng = self._rng
        sentence, code = self._sentence(rng.choice(_UNCODED))
        ends = [
            (number, match.end())
            for number, (text, label) in enumerate(note.segments)
            for match in re.finditer(r"[a-z]{4}\.(?=\s|$)", "" if label else text)
        ]
        if not ends or any(code[:2] == other[:2] for other in note.codes):
            return note
        number, at = rng.choice(ends[len(ends) // 2 :])
        segments, text = list(note.segments), note.segments[number][0]
        segments[number] = (f"{text[:at]} {sentence[:1].upper()}{sentence[1:].rstrip('.')}.{text[at:]}", None)
        return replace(note, segments=tuple(segments))
