"""The base of both trainable components."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import srsly
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ..text.extensions import register_extensions
from ..text.privacy import ReadsNotes, keep_notes_out_of_saves
from .shim import device_of, is_built

Corpus = Callable[[Language], Iterable[Example]]
Scorer = Callable[..., dict[str, Any]]

_NOTES_AT_ONCE_ON_GPU = 32
_IMPORTING_PROCESS = os.getpid()


def _prepare_process() -> None:
    """Called on use as well as on creation, since a component may have been forked or unpickled here."""
    register_extensions()
    keep_notes_out_of_saves()
    # A forked worker deadlocks in its parent's thread pool, and workers already fill the cores.
    if os.getpid() != _IMPORTING_PROCESS or multiprocessing.parent_process():
        torch.set_num_threads(1)


def gold_docs(
    get_examples: Callable[[], Iterable[Example]], nlp: Language | None, corpus: Corpus | None
) -> Iterator[Doc]:
    """The notes from which a component takes its labels and vocabulary. MIMIC's would not fit in memory at once."""
    return (example.reference for example in (corpus(nlp) if corpus and nlp else get_examples()))


class ClinicalPipe(TrainablePipe, ReadsNotes):
    """Saves a versioned `cfg` and the model, and never the vocab, which holds the words of notes."""

    format_version = 1

    def __init__(self, vocab: Vocab, model: Model, name: str, *, scorer: Scorer | None) -> None:
        _prepare_process()
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.cfg: dict[str, Any] = {"format_version": self.format_version, "labels": []}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    def add_label(self, label: str) -> int:
        """RETURNS (int): 1 if the label is new, else 0."""
        if not isinstance(label, str):
            raise ValueError(f"A label of '{self.name}' must be a string, not {type(label).__name__}.")
        if label in self.cfg["labels"]:
            return 0
        if is_built(self.model):
            raise ValueError(f"'{self.name}' cannot take the new label {label!r} after it has been initialised.")
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def _training_inputs(self, examples: list[Example]) -> list[Any]:
        """What the model reads of a batch."""
        raise NotImplementedError

    def _batch_loss(self, examples: list[Example], inputs: list[Any], scores: Any) -> tuple[float, Any]:
        return self.get_loss(examples, scores)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. Dropout is a setting of the model, so `drop` is not used."""
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        self._require_weights()
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        if inputs := self._training_inputs(examples):
            scores, backprop = self.model.begin_update(inputs)
            loss, d_scores = self._batch_loss(examples, inputs, scores)
            backprop(d_scores)
            losses[self.name] += loss
            if sgd:
                self.finish_update(sgd)
        return losses

    def _require_weights(self) -> None:
        if not is_built(self.model):
            raise ValueError(
                f"'{self.name}' has no weights. Train it, starting with nlp.initialize(), or take the trained one: "
                f'nlp.add_pipe("{self.name}", source=spacy.load("en_clinical_icd_deid")).'
            )

    def _start_predicting(self) -> None:
        self._require_weights()
        _prepare_process()

    def _groups(self, docs: Iterable[Doc]) -> Iterator[list[Doc]]:
        """On a CPU notes never share a batch, so a result does not depend on its neighbours. A GPU needs batches."""
        return minibatch(docs, _NOTES_AT_ONCE_ON_GPU if device_of(self.model).type == "cuda" else 1)

    def _stored_models(self) -> dict[str, Model]:
        """By the names of their files."""
        return {"model": self.model}

    def _migrated(self, cfg: dict[str, Any]) -> dict[str, Any]:
        """A stored `cfg` of this format or an earlier one, in this format."""
        return cfg

    def _restore(self, cfg: dict[str, Any], read: Callable[[str], bytes]) -> Self:
        if cfg["format_version"] > self.format_version:
            raise ValueError(
                f"'{self.name}' was saved in format {cfg['format_version']}, and this release reads up to "
                f"{self.format_version}. Upgrade en_clinical_icd_deid."
            )
        self.cfg = self._migrated(cfg)
        for name, model in self._stored_models().items():
            model.from_bytes(read(name))
        return self

    def _weights(self) -> dict[str, bytes]:
        return {name: model.to_bytes() for name, model in self._stored_models().items()}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({"cfg": self.cfg, **self._weights()})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        stored = srsly.msgpack_loads(bytes_data)
        return self._restore(stored["cfg"], stored.__getitem__)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        for name, data in {"cfg": srsly.json_dumps(self.cfg, indent=2).encode(), **self._weights()}.items():
            if name not in exclude:
                Path(path, name).write_bytes(data)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._restore(srsly.read_json(Path(path, "cfg")), lambda name: Path(path, name).read_bytes())
