"""Learns a site's own words for conditions, from notes that have their codes and no mark of where those are said.

A phrase is taken to mean a code if our notes hardly ever use it, if it recurs in the notes where the coder missed that
code and in few others, and if the coder does better on those notes once it reads the phrase so.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from math import inf, log
from typing import NamedTuple

import jellyfish
from numpy import logaddexp
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm

from ...corpora.word_lists import read_terms
from ...icd.assertion import STATUSES
from ...icd.coder import IcdCoder
from ...icd.encoders import content_words
from ...icd.note import MASK, MaskedNote
from ...icd.pretrained import PretrainedModel
from ...icd.scorer import gold_codes
from ...icd.shorthand import is_whole
from ...icd.stems import lower_words, stem, stem_words
from ...icd.terms import UNSAID
from ...text.spans import get_identifiers, set_identifiers
from .own_notes import own_asset, own_notes

Phrase = tuple[str, ...]

_LONGEST = 5
_LONGEST_LINE = 2000
_JOINERS = frozenset("-/_+&'.")
_SIDES = frozenset({"right", "left", "bilateral"})
_DOUBTS = [STATUSES.index(status) for status in ("negated", "hypothetical", "relative")]
# Of our own notes, the most that may use a phrase in their own sense.
_MOST_OWN_NOTES = 12
# The chance that a note which affirms a code's shorthand has that code.
_RELIABILITY = 0.8
# Log odds that a phrase is shorthand at all: for any, and more with a word that is new to us.
_PRIOR, _NEW_WORD, _A_FURTHER_WORD = -7.0, 2.5, -0.7
# A phrase with a new word is taken on worse odds than even. If it is wrong it seldom recurs, and if right it does.
_LEAST_ODDS_IF_NEW = -1.2
_PHRASINGS_TRIED = 3
_NOTES_TRIED = 6


class _Case(NamedTuple):
    example: Example
    codes: set[str]
    # Their concepts.
    gold: set[str]
    # Each affirmed phrase, with its place and the words that open its line.
    phrases: dict[Phrase, list[tuple[int, int, str]]]


def _opening(text: str, start: int) -> str:
    """Stands for the part of a layout that a word is in."""
    line = text[max(0, start - _LONGEST_LINE) : start].rpartition("\n")[2][:40].lower()
    return re.sub(r"\d+", "0", next(iter(line.split()), ""))


def _phrases(note: MaskedNote) -> Iterator[tuple[Phrase, int, int]]:
    words, tokens, stems = note.words, note.tokens, stem_words(note.words)
    for sentence in note.sentences:
        for first in sentence:
            for last in range(first, min(first + _LONGEST, sentence.stop)):
                start, end, word = tokens[first].start, tokens[last].end, words[last]
                is_joint = first < last and word in _JOINERS and tokens[last - 1].end == tokens[last].start
                if (
                    word == MASK
                    or not (word.isalnum() or is_joint)
                    or stems[last] in _SIDES
                    or "\n" in note.text[start:end]
                ):
                    break
                is_affirmed = not note.statuses[first, _DOUBTS].any()
                phrase = tuple(words[first : last + 1])
                has_word = any(len(each) > 1 and each.isalpha() for each in phrase)
                if word.isalnum() and stems[first] and is_affirmed and has_word and is_whole(note.text, start, end):
                    yield phrase, start, end


def _own_counts(phrases: Iterable[Phrase]) -> Counter[Phrase]:
    """How many of our notes use each of these, and each word."""
    wanted, counts = set(phrases), Counter[Phrase]()
    for note in (*own_notes("notes", "train"), *own_notes("coding", "train")):
        words = lower_words(" ".join(text for text, label in note.segments if not label))
        runs = (zip(*(words[at:] for at in range(size)), strict=False) for size in range(2, _LONGEST + 1))
        counts.update({*zip(words, strict=True), *(run for each in runs for run in each if run in wanted)})
    return counts


def _resemblance(phrase: Phrase, meanings: Sequence[str]) -> float:
    """Log odds from spelling: shorthand is often a term's initials, or its words cut short."""
    letters = "".join(filter(str.isalpha, phrase))
    best = 0.0
    for words in filter(None, map(content_words, meanings)):
        short = [part for part in phrase if len(part) > 2 and stem(part) not in map(stem, words)]
        initials = "".join(word[0] for word in words)
        clipped = sum(any(word.startswith(part[:3]) for word in words) for part in short)
        is_acronym = len(letters) > 1 and jellyfish.levenshtein_distance(letters, initials) <= len(letters) // 4
        best = max(best, 3.0 * is_acronym, 2.0 * min(clipped, 2))
    return best


class _Miner:
    def __init__(self, coder: IcdCoder, model: PretrainedModel, examples: Sequence[Example]) -> None:
        self._coder, self._concepts = coder, model.catalogue().concepts
        self._phrasings = self._concepts.phrasings(model.attrs["phrasings"])
        listed = lower_words(" ".join(chain(*read_terms(own_asset("terms.tsv")).values())))
        self._known = {*model.catalogue().index.weights, *map(stem, listed)}
        self._concept_of = cache(self._concepts.concept_of)
        self._openings, self._coded_openings = Counter[str](), Counter[str]()
        self._cases = [self._case(example) for example in examples]
        self._found = [
            self._code(case, learns_places=True) for case in tqdm(self._cases, "Reading", disable=None, leave=False)
        ]
        self._own = _own_counts(phrase for case in self._cases for phrase in case.phrases)
        self._holders: dict[Phrase, set[int]] = defaultdict(set)
        for number, case in enumerate(self._cases):
            for phrase in (phrase for phrase in case.phrases if self._own[phrase] <= _MOST_OWN_NOTES):
                self._holders[phrase].add(number)

    def _folded(self, codes: Iterable[str]) -> set[str]:
        return set(filter(None, map(self._concept_of, codes)))

    def _case(self, example: Example) -> _Case:
        note, phrases = self._coder.read(example.reference), defaultdict(list)
        for phrase, start, end in _phrases(note):
            phrases[phrase].append((start, end, opening := _opening(note.text, start)))
            self._openings[opening] += len(phrase) == 1
        codes = gold_codes(example.reference, add_dots=self._coder.adds_dots)
        return _Case(example, codes, self._folded(codes), phrases)

    def _code(self, case: _Case, *, learns_places: bool = False) -> set[str]:
        doc: Doc = case.example.predicted.copy()
        set_identifiers(doc, get_identifiers(case.example.reference))
        codes = self._coder(doc)._.icd_codes
        for code in codes if learns_places else ():
            if self._concept_of(code["code"]) in case.gold:
                self._coded_openings[_opening(self._coder.read(doc).text, code["evidence"][0]["start"])] += 1
        return {code["code"] for code in codes}

    def _meanings(self, concept: str, codes: set[str]) -> list[str]:
        """The plainest first. codes: the gold ones, whose side or encounter the shorthand may include."""
        title = " ".join(UNSAID.sub(" ", self._concepts.title(concept).lower()).replace(",", " ").split())
        said = set(stem_words(content_words(title)))
        spelt_out = (each for each in self._phrasings.get(concept, ()) if not each.isupper())
        plainest = sorted(spelt_out, key=lambda each: (len(said ^ set(stem_words(content_words(each)))), len(each)))
        titles = self._concepts.terminology.descriptions
        exact = [titles[code] for code in codes if len(codes) == 1 and code in titles]
        return list(dict.fromkeys([*plainest[:_PHRASINGS_TRIED], title, *exact]))

    def _place(self, phrase: Phrase, numbers: set[int]) -> float:
        """Log odds from standing where the site's other diagnoses do."""
        usual = (self._coded_openings.total() + 1) / (self._openings.total() + 1)

        def lift(opening: str) -> float:
            return log((self._coded_openings[opening] + 0.5) / (usual * self._openings[opening] + 0.5))

        return sum(max(lift(each[2]) for each in self._cases[n].phrases[phrase]) for n in numbers) / len(numbers) ** 0.5

    def _is_new(self, phrase: Phrase) -> bool:
        """Whether some word is in none of our notes, the terminology and our lists of drugs and the like."""
        return any(word.isalpha() and not self._own[word,] and stem(word) not in self._known for word in phrase)

    def _odds(self, phrase: Phrase, concept: str, missed: set[int]) -> float:
        holders = self._holders[phrase]
        explained, against = holders & missed, sum(concept not in self._cases[n].gold for n in holders)
        evidence = len(explained) * log(_RELIABILITY * len(self._cases) / len(missed)) + against * log(1 - _RELIABILITY)
        words = sum(map(str.isalnum, phrase))
        prior = _PRIOR + _NEW_WORD * self._is_new(phrase) + _A_FURTHER_WORD * (words - 1) - log(1 + self._own[phrase])
        terms = [*self._phrasings.get(concept, ()), self._concepts.title(concept)]
        return evidence + prior + self._place(phrase, explained) + _resemblance(phrase, terms)

    def _missed(self, number: int) -> set[str]:
        return self._cases[number].gold - self._folded(self._found[number])

    def _best_phrase(self, concept: str, refused: set[Phrase]) -> tuple[float, Phrase]:
        """RETURNS: first, by how much its log odds, against there being none or another, pass those needed."""
        missed = {n for n, case in enumerate(self._cases) if concept in case.gold and concept in self._missed(n)}
        phrases = {each for n in missed for each in self._cases[n].phrases if each in self._holders} - refused
        odds = sorted(((self._odds(each, concept, missed), each) for each in phrases), reverse=True)
        if not odds:
            return -inf, ()
        most, best = odds[0]
        notes = self._holders[best] & missed
        rivals = [each for each, other in odds if set(best).isdisjoint(other) and notes & self._holders[other]]
        return most - logaddexp.reduce([0.0, *rivals]) - _LEAST_ODDS_IF_NEW * self._is_new(best), best

    def _errors(self, found: dict[int, set[str]]) -> int:
        return sum(len(codes ^ self._cases[n].codes) for n, codes in found.items())

    def _try(self, phrase: Phrase, concept: str) -> bool:
        known, holders = self._coder.cfg["shorthand"], sorted(self._holders[phrase])
        start, end, _ = self._cases[holders[0]].phrases[phrase][0]
        written = " ".join(self._cases[holders[0]].example.reference.text[start:end].split())
        if written in known:
            return False
        tried = holders[:: -(-len(holders) // _NOTES_TRIED)]
        least, chosen = self._errors({n: self._found[n] for n in tried}), None
        codes = {code for n in holders for code in self._cases[n].codes if self._concept_of(code) == concept}
        for meaning in self._meanings(concept, codes):
            known[written] = meaning
            if (errors := self._errors({n: self._code(self._cases[n]) for n in tried})) < least:
                least, chosen = errors, meaning
        del known[written]
        if chosen:
            known[written] = chosen
            for number in holders:
                self._found[number] = self._code(self._cases[number])
                self._coded_openings[self._cases[number].phrases[phrase][0][2]] += 1
        return chosen is not None

    def learn(self) -> None:
        """The surest first, since a phrase that is explained competes for no other code."""
        refused: set[Phrase] = set()
        while True:
            concepts = sorted(set().union(*map(self._missed, range(len(self._cases)))))
            ranked = sorted(((*self._best_phrase(concept, refused), concept) for concept in concepts), reverse=True)
            if not (likely := [concept for odds, _, concept in ranked if odds > 0]):
                return
            for concept in likely:
                odds, phrase = self._best_phrase(concept, refused)
                if odds > 0:
                    refused.add(phrase)
                    if self._try(phrase, concept):
                        refused |= {other for other in self._holders if _overlap(phrase, other)}


def _overlap(one: Phrase, other: Phrase) -> bool:
    return f" {' '.join(one)} " in f" {' '.join(other)} "


def learn_shorthand(coder: IcdCoder, examples: Sequence[Example]) -> None:
    """examples: their references have the identifiers marked, so that none becomes shorthand."""
    if isinstance(coder.model, PretrainedModel):
        coder.cfg.setdefault("shorthand", {})
        _Miner(coder, coder.model, examples).learn()
