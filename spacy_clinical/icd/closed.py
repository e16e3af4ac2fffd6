"""The coding paper's closed-label model: it scores every code of its training notes, and no other."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model
from torch import Tensor

from ..base.shim import build_network, wrap_torch
from ..base.vocabulary import safe_words
from ..nn.closed import ClosedHan
from ..nn.grounded import CodeOutputs
from ..nn.han import NoteInputs
from ..nn.mogrifier import MogrifierLSTM
from .initialisers import Initialiser
from .lexicon import Lexicon, percentile, sentence_words
from .note import MaskedNote, mask_identifiers
from .scored import CodingModel, ScoredNote
from .terminology import NoTerminology, Terminology, public_words


@dataclass(frozen=True)
class _Start:
    """The settings that only making fresh weights reads."""

    truncation: float
    all_words: bool
    prior_bias: bool
    word_init: Initialiser | None
    output_init: Initialiser | None


class ClosedModel(CodingModel):
    # Most codes have tiny scores, and AUC depends on their order.
    decimals = 12

    def __init__(self, network: Model, terminology: Terminology, start: _Start) -> None:
        attrs: dict[str, Any] = {"codes": [], "lexicon": {}}
        super().__init__("icd_coder", _forward, layers=[network], attrs=attrs)
        self.terminology = terminology
        self._start = start

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(**self.attrs["lexicon"])

    def from_dict(self, msg: dict[str, Any]) -> Model:
        vars(self).pop("lexicon", None)
        return super().from_dict(msg)

    def build(
        self,
        read_gold: Callable[[], Iterable[Doc]],
        *,
        codes_of: Callable[[Doc], set[str]],
        labels: Sequence[str],
        phrasings: dict[str, list[str]],
    ) -> list[str]:
        gold = self._learn_lexicon(read_gold, codes_of)
        codes = self.attrs["codes"] = sorted(set(labels).union(*gold))
        if not codes:
            raise ValueError("The training notes have no codes. Give them in doc.cats.")
        columns = {code: column for column, code in enumerate(codes)}
        code_ids = [numpy.array(sorted(columns[code] for code in each), dtype="int64") for each in gold]
        self._start_weights(build_network(self, n_words=len(self.lexicon), n_codes=len(codes)), code_ids, read_gold)
        return codes

    def _learn_lexicon(
        self, read_gold: Callable[[], Iterable[Doc]], codes_of: Callable[[Doc], set[str]]
    ) -> list[set[str]]:
        """RETURNS: each note's codes, gathered in the same pass."""
        words: Counter[str] = Counter()
        note_lengths: Counter[int] = Counter()
        sentence_lengths: Counter[int] = Counter()
        gold = []
        for doc in read_gold():
            sentences = _sentences(doc)
            words.update(chain(*sentences))
            note_lengths[len(sentences)] += 1
            sentence_lengths.update(map(len, sentences))
            gold.append(codes_of(doc))
        if not words:
            raise ValueError("The training notes have no words.")
        kept = words.keys() if self._start.all_words else {*safe_words(read_gold(), public_words(self.terminology))}
        vars(self).pop("lexicon", None)
        self.attrs["lexicon"] = {
            # Commonest first, since the earliest of equally similar words stands in for an unknown one.
            "words": [word for word, _ in words.most_common() if word in kept],
            "max_sentences": max(1, percentile(note_lengths, self._start.truncation)),
            "max_words": percentile(sentence_lengths, self._start.truncation),
        }
        return gold

    @torch.no_grad()
    def _start_weights(
        self, network: ClosedHan, code_ids: list[numpy.ndarray], read_gold: Callable[[], Iterable[Doc]]
    ) -> None:
        embedding, output = network.encoder.embedding.weight, network.output
        if self._start.word_init:
            notes = [self.lexicon.known_ids(chain(*_sentences(doc))) for doc in read_gold()]
            embedding.copy_(self._start.word_init(notes, *embedding.shape))
        if self._start.output_init:
            output.weight.copy_(self._start.output_init(code_ids, *output.weight.shape))
        if self._start.prior_bias:
            counts = torch.from_numpy(numpy.bincount(numpy.concatenate(code_ids), minlength=len(output.bias)))
            output.bias.copy_(((counts + 0.5) / (len(code_ids) + 1)).logit())


def _sentences(doc: Doc) -> list[list[str]]:
    return list(sentence_words(mask_identifiers(doc)).values())


@registry.architectures("spacy_clinical.ClosedHAN.v1")
def build_closed_model(
    terminology: Any = None,
    cell: str = "gru",
    word_width: int = 175,
    hidden_width: int = 175,
    attention: str = "plain",
    dropout: float = 0.0,
    mogrifier_rounds: int = 5,
    mogrifier_rank: int = 65,
    truncation: float = 0.95,
    all_words: bool = False,
    prior_bias: bool = False,
    word_init: Initialiser | None = None,
    output_init: Initialiser | None = None,
    mixed_precision: bool = True,
    bfloat16: bool = False,
) -> Model:
    """A hierarchical attention network with one output for each code of the training notes.

    terminology: gives assigned codes their system and description, or null.
    cell: "gru", "lstm" or "mogrifier".
    attention: "plain", "max" (Eq. 12), "mean" (Eq. 14) or "max+mean" (Eq. 15).
    truncation: notes and sentences are cut at this quantile of their lengths in training.
    all_words: store every word of the training notes, as the paper does. Only for notes with no identifiers left.
    prior_bias: start each output at its code's frequency.
    word_init, output_init: `spacy_clinical.GloVe`, `spacy_clinical.NMF`, or null for random weights.
    mixed_precision: train in 16 bits on a GPU.
    bfloat16: train in 16 bits on a CPU that has the instructions.
    """
    if not 0 < truncation <= 1:
        raise ValueError(f"truncation must be above 0 and at most 1, not {truncation}.")
    build = partial(
        ClosedHan,
        cell=partial(MogrifierLSTM, rounds=mogrifier_rounds, rank=mogrifier_rank) if cell == "mogrifier" else cell,
        word_width=word_width,
        hidden_width=hidden_width,
        attention=attention,
        dropout=dropout,
    )
    network = wrap_torch(build, _convert_inputs, _convert_outputs, mixed_precision=mixed_precision, bfloat16=bfloat16)
    start = _Start(truncation, all_words, prior_bias, word_init, output_init)
    return ClosedModel(network, terminology or NoTerminology(), start)


def _forward(
    model: ClosedModel, notes: list[MaskedNote], is_train: bool
) -> tuple[list[ScoredNote | None], Callable[[list[Tensor]], Any]]:
    encoded = {number: each for number, note in enumerate(notes) if (each := model.lexicon.encode(note))}
    scored: list[ScoredNote | None] = [None] * len(notes)
    if not encoded:
        return scored, lambda d_logits: []
    outputs, backprop = model.layers[0]([inputs for _, inputs in encoded.values()], is_train)
    codes = model.attrs["codes"]
    for (number, (sentences, _)), (logits, best) in zip(encoded.items(), outputs, strict=True):
        evidence = torch.empty(len(codes), 0), torch.tensor(sentences[best]).expand(len(codes))
        scored[number] = ScoredNote(
            notes[number], codes, {}, CodeOutputs(logits, *evidence, torch.empty(len(codes), 0, 0))
        )
    return scored, backprop


def _convert_inputs(model: Model, notes: list[NoteInputs], is_train: bool) -> tuple[ArgsKwargs, Callable[..., Any]]:
    return ArgsKwargs(args=(notes,), kwargs={}), lambda d_inputs: []


def _convert_outputs(
    model: Model, inputs_outputs: tuple[Any, tuple[Tensor, Tensor]], is_train: bool
) -> tuple[Iterator[tuple[Tensor, int]], Callable[[list[Tensor]], ArgsKwargs]]:
    _, (logits, best_sentences) = inputs_outputs
    outputs = zip(logits.detach(), best_sentences.tolist(), strict=True)
    return outputs, lambda d_logits: ArgsKwargs(args=(logits,), kwargs={"grad_tensors": torch.stack(d_logits)})
