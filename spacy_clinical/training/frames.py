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
_PROSE_KINDS = {"negated": 4, "filler": 5}
_UNCODED = ("negated", "hypothetical", "filler")
_HEADINGS = ("", "", "", "Assessment: ", "ASSESSMENT\n\n", "Impression:\n", "A/P:\n", "Dx: ", "Assessment and Plan\n")
# Each ends the reach of a denial, and what follows it counts as it would alone.
_CONTRASTS = (", but ", ", but ", " but ", ", although ", ", though ", "; however, ", ", however ", ", yet ", "; ")
# What stands between a list's items, and before its last.
_LIST_JOINS = {
    "current": [*[(", ", " and "), (", ", ", "), (", ", ", and ")] * 3, (" / ", " / "), (" + ", " + "), (", ", " & ")],
    "negated": [(", ", " or "), (", ", ", or "), (", ", " or "), ("/", "/")],
}
_BARE_LISTS = {"current": "{}", "negated": "No {}"}
_LIST_SHARE = 0.2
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

    def _sentence(self, kind: str, *, may_be_bare: bool = True) -> tuple[str, str]:
        """RETURNS: the sentence, and the code that it names or ""."""
        rng = self._rng
        frame = rng.choice(self._frames[kind])
        if kind == "filler":
            return frame, ""
        if kind == "current" and may_be_bare and rng.random() < 0.4:
            # Any code can stand alone in a list, in a clinician's words or the official ones.
            code = rng.choice(self._titled if rng.random() < 0.35 else self._phrased)
            return rng.choice(self._phrasings.get(code) or [self._concepts.title(code)]), code
        kinds = ["disease"] * 3 + ["R", "S"] * (kind not in ("uncertain", "relative"))
        code = self._swapper.draw(rng.choice(kinds))
        if kind in ("relative", "past") and is_within(code, _HAS_HISTORY_CODE):
            return self._sentence("filler")
        return frame.replace("{}", rng.choice(self._phrasings[code])), code

    def _run_in_list(self, kind: str) -> tuple[str, list[str]]:
        """Several diseases in one sentence, all current or all denied."""
        rng = self._rng
        drawn = (self._swapper.draw("disease") for _ in range(rng.choice([2, 2, 3, 3, 4, 5])))
        codes = list({code[:2]: code for code in drawn}.values())
        *firsts, last = (rng.choice(self._phrasings[code][:3]) for code in codes)
        comma, final = rng.choice(_LIST_JOINS[kind])
        frames = [each for each in self._frames[kind] if each.rstrip(".").endswith("{}")]
        frame = rng.choice(frames) if frames and (kind != "current" or rng.random() < 0.5) else _BARE_LISTS[kind]
        return frame.replace("{}", final.join(filter(None, (comma.join(firsts), last)))), codes

    def _statement(self, kind: str, *, may_be_bare: bool) -> tuple[str, list[str]]:
        if kind in _LIST_JOINS and self._rng.random() < _LIST_SHARE:
            return self._run_in_list(kind)
        sentence, code = self._sentence(kind, may_be_bare=may_be_bare)
        return sentence, [code] if code else []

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

    def _as_prose(self, sentences: list[str]) -> str:
        """Neighbours are often joined as the clauses of one sentence."""
        text = ""
        for number, each in enumerate(sentences):
            clause = each.rstrip(".")
            if number and ":" not in each + sentences[number - 1] and self._rng.random() < 0.55:
                text += self._rng.choice(_CONTRASTS) + (
                    clause[0].lower() + clause[1:] if clause[1:2].islower() else clause
                )
            else:
                text += ". " * bool(number) + clause
        return f"{text}."

    def note(self, mode: str) -> LabelledNote:
        rng = self._rng
        if mode == "billing" and rng.random() < 0.15:
            return next(filter(None, (self._scattered() for _ in range(50))), None) or self.note(mode)
        is_inpatient, is_prose = rng.random() < 0.3, rng.random() < 0.35
        sentences, codes, taken = [], [], set[str]()
        weights = _KINDS | (_PROSE_KINDS if is_prose else {})
        for kind in rng.choices(list(weights), list(weights.values()), k=rng.choice([1, 1, 2, 3, 4, 5, 6]) + is_prose):
            sentence, named = self._statement(kind, may_be_bare=not is_prose)
            if taken.isdisjoint(groups := {code[:2] for code in named} or {""}):
                taken |= groups
                sentences.append(sentence[:1].upper() + sentence[1:])
                for code in named:
                    counts = kind == "uncertain" and is_inpatient and not is_within(code, CODED_ONLY_IF_CONFIRMED)
                    codes += [code] * (kind == "current" or counts or mode == "mentions")
        layout = rng.choice(["{1}. ", "{1}\n", "{0}. {1}\n", "- {1}\n", "# {1}\n"])
        listed = (layout.format(number, each.rstrip(".")) for number, each in enumerate(sentences, start=1))
        text = self._as_prose(sentences) if is_prose else "".join(listed)
        heading = "" if is_prose and rng.random() < 0.5 else rng.choice(_HEADINGS)
        genre = "inpatient list" if is_inpatient else "list"
        return LabelledNote("framed", genre, tuple(codes), ((heading + text.strip(), None),))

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
