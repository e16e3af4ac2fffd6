"""Pretrains the phrase and code encoders: a term must pick its concept from among its siblings and many others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn
from tqdm import trange

from ..corpora.code_tables import Term, read_code_tables, read_rewordings
from ..corpora.notes import LabelledNote
from ..icd.codes import category
from ..icd.concepts import Concepts, group_sides, without_side
from ..icd.encoders import Encoders, content_words, node_names, read_encoders
from ..icd.note import MaskedNote
from ..icd.retrieval import LONGEST_SPAN, SHARPNESS
from ..icd.stems import stem
from ..icd.terminology import Terminology
from ..icd.terms import UNSAID
from ..nn.phrases import Bags, bags, pool

# How often a term of each source is drawn.
_WEIGHTS = {"phrasings": 3.0, "titles": 1.0, "index": 1.2, "drugs": 0.15, "external causes": 0.4, "neoplasms": 0.7}
_TERMS_A_STEP = 1024
_PLAIN_SPANS_A_STEP = 256
_SIBLINGS_A_TERM = 2
_STRANGERS_A_STEP = 1500
_LEARNING_RATE = 0.012


def _terms(concepts: Concepts, phrasings: dict[str, list[str]], corpora: Path) -> dict[str, list[Term]]:
    """By source, with concepts for their codes."""
    sources: dict[str, list[Term]] = defaultdict(list)
    for concept, title in concepts.descriptions.items():
        sources["titles"].append(Term(concept, ((title, *[UNSAID.sub(" ", title.lower())] * 2),)))
        for term, heading in concepts.synonyms(concept):
            added = set(content_words(UNSAID.sub(" ", title.lower()))) - set(content_words(heading))
            wordings = (re.sub(r"[()]|\bNOS\b", "", term), UNSAID.sub(" ", term.lower()))
            sources["inclusion terms"].append(Term(concept, (wordings, (" ".join(sorted(added)),))))
    for concept, phrases in concepts.phrasings(phrasings).items():
        sources["phrasings"] += [Term(concept, ((phrase,),)) for phrase in phrases]
    for name, terms in read_code_tables(corpora, concepts.system).items():
        found = {code: concepts.concept_of(code) for code in {term.code for term in terms}}
        sources[name] = [Term(its, slots) for code, slots in terms if (its := found[code])]
    return sources


def _plain_spans(notes: list[LabelledNote], phrasings: dict[str, list[str]]) -> Iterator[list[str]]:
    """Runs of words in which no phrasing occurs."""
    named = {frozenset(map(stem, content_words(phrase))) for phrases in phrasings.values() for phrase in phrases}
    for note in notes:
        masked = MaskedNote(note.text, note.identifiers)
        for sentence in masked.sentences:
            words = [word for word in masked.words[sentence.start : sentence.stop] if stem(word)]
            stems = [stem(word) for word in words]
            runs = [range(start, end) for end in range(len(words) + 1) for start in range(max(0, end - 5), end)]
            taken = {at for run in runs if frozenset(stems[run.start : run.stop]) in named for at in run}
            yield from (
                words[run.start : run.stop] for run in runs if taken.isdisjoint(run) and len(run) <= LONGEST_SPAN
            )


class _Drawer:
    """Draws terms as a note might word them."""

    def __init__(
        self, concepts: Concepts, sources: dict[str, list[Term]], corpora: Path, plain: list[list[str]]
    ) -> None:
        self._rng = Random(0)
        self._sided = concepts.sides
        self._terms = [term for terms in sources.values() for term in terms]
        self._shares = list(accumulate(_WEIGHTS.get(name, 0.7) for name, terms in sources.items() for _ in terms))
        self._plain = plain
        self._rewordings = read_rewordings(corpora)
        self._words: dict[str, list[str]] = {}

    def _split(self, text: str, concept: str) -> list[str]:
        key = without_side(text) if concept in self._sided else text
        if key not in self._words:
            self._words[key] = content_words(key)
        return self._words[key]

    def _reword(self, words: list[str]) -> list[str]:
        spans = [(start, end) for end in range(len(words) + 1) for start in range(max(0, end - 4), end)]
        if not (known := [(a, b) for a, b in spans if " ".join(words[a:b]) in self._rewordings]):
            return words
        start, end = self._rng.choice(known)
        other = self._rng.choice(self._rewordings[" ".join(words[start:end])])
        return [*words[:start], *self._split(other, ""), *words[end:]]

    def _vary(self, term: Term) -> list[str]:
        rng = self._rng
        words = [word for slot in term.slots for word in self._split(rng.choice(slot), term.code)]
        if rng.random() < 0.15:
            words = self._reword(words)
        if len(words) > 3 and rng.random() < 0.2:
            del words[rng.randrange(len(words))]
        if words and rng.random() < 0.06 and len(word := words[at := rng.randrange(len(words))]) > 6:
            slip = rng.randrange(1, len(word))
            words[at] = word[:slip] + rng.choice(["", *"aeiouy"]) + word[slip + 1 :]
        if term.code in self._sided and rng.random() < 0.3:
            words.append(rng.choice(["right", "left", "bilateral"]))
        if rng.random() < 0.15:
            words += rng.choice(self._plain)[:1]
        return words

    def terms(self) -> tuple[list[str], list[list[str]]]:
        drawn = self._rng.choices(self._terms, cum_weights=self._shares, k=_TERMS_A_STEP)
        return [term.code for term in drawn], [self._vary(term) for term in drawn]

    def plain_spans(self) -> list[list[str]]:
        return self._rng.choices(self._plain, k=_PLAIN_SPANS_A_STEP)


class _Vocabulary:
    """Hashes the known words once. Keeping the others as they come would fragment gigabytes of heap."""

    def __init__(self, encoders: Encoders, words: Iterable[str]) -> None:
        self._encoders = encoders
        self._parts = {word: encoders.parts([word])[0] for word in set(words)}

    def sum_words(self, texts: list[list[str]]) -> Tensor:
        rows: dict[str, int] = {}
        numbered = [[rows.setdefault(word, len(rows)) for word in text] for text in texts]
        parts = [self._parts[word] if word in self._parts else self._encoders.parts([word])[0] for word in rows]
        lengths = torch.tensor([each.numel() for each in parts])
        of_words: Bags = torch.cat(parts), lengths.cumsum(dim=0) - lengths
        return pool(self._encoders.network.words(of_words), bags(numbered))


def pretrain(
    terminology: Terminology,
    phrasings: dict[str, list[str]],
    notes: list[LabelledNote],
    corpora: Path,
    *,
    steps: int,
    buckets: int = 57_344,
    width: int = 128,
) -> bytes:
    """notes: their other words teach what names nothing. corpora: the folder of the optional tables."""
    if not steps:
        return read_encoders(None)
    torch.manual_seed(0)
    rng = Random(0)
    concepts = Concepts(terminology, group_sides(terminology))
    codes = list(concepts.descriptions)
    titles = {code: content_words(title) for code, title in concepts.descriptions.items()}
    families = defaultdict(list)
    for code in codes:
        for family in {category(code), code[:5]}:
            families[family].append(code)
    sources = _terms(concepts, phrasings, corpora)
    drawer = _Drawer(concepts, sources, corpora, list(_plain_spans(notes, phrasings)))
    # A code with only its title has nothing more to remember.
    with_terms = {term.code for name, terms in sources.items() if name != "titles" for term in terms}
    encoders = Encoders(node_names(sorted(with_terms)), buckets, width)
    wordings = {each for terms in sources.values() for term in terms for slot in term.slots for each in slot}
    network, vocabulary = encoders.network, _Vocabulary(encoders, content_words(" ".join(wordings)))
    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, betas=(0.9, 0.99), weight_decay=0.02, fused=True
    )

    for step in (progress := trange(steps, desc="Pretraining", mininterval=10)):
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        targets, phrases = drawer.terms()
        kin = (families[rng.choice([category(code), code[:5]])] for code in targets * _SIBLINGS_A_TERM)
        rivals = [*targets, *map(rng.choice, kin), *rng.choices(codes, k=_STRANGERS_A_STEP)]
        columns = {code: column for column, code in enumerate(dict.fromkeys(rivals))}
        texts = [*phrases, *drawer.plain_spans()]
        summed, summed_titles = vocabulary.sum_words([*texts, *map(titles.__getitem__, columns)]).split(
            [len(texts), len(columns)]
        )
        vectors, gates = network.phrases(summed)
        logits = SHARPNESS * vectors[: len(targets)] @ network.codes(summed_titles, encoders.nodes(columns)).T
        loss = nn.functional.cross_entropy(logits, torch.tensor([columns[code] for code in targets]))
        is_term = (torch.arange(len(texts)) < len(targets)).float()
        (loss + nn.functional.binary_cross_entropy_with_logits(gates, is_term)).backward()
        optimizer.step()
        optimizer.zero_grad()
        progress.set_postfix(loss=loss.item(), refresh=False)
    return encoders.to_bytes()
