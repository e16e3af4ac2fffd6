"""What each stage of the coder adds. No tagger runs, so every row reads the same text."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import spacy
import srsly
import torch
from spacy.tokens import Doc
from wasabi import msg

from ..corpora.notes import LabelledNote
from ..icd.coder import IcdCoder
from ..icd.pretrained import PretrainedModel
from ..icd.proposals import MAX_MENTIONS, promise
from ..icd.scored import ScoredNote
from ..icd.scorer import score_codes
from ..icd.specifics import specify
from ..nn.grounded import CodeOutputs

_CUTOFFS = (0.9, 0.95, 1.0, 1.05)


def _by_match_alone(coder: IcdCoder, cutoff: float, doc: Doc) -> Doc:
    """A candidate is assigned if its best mention's promise is about `cutoff` or more. No network runs."""
    assert isinstance(coder.model, PretrainedModel)
    note = coder.read(doc)
    scored = None
    if (prepared := coder.model.prepare_for_its_date(note)) and (mentions := prepared.proposals.mentions):
        logits = torch.tensor([50 * (promise(note, each[0]) - cutoff) for each in mentions.values()])
        attention = torch.eye(MAX_MENTIONS)[:1].expand(len(logits), -1)
        outputs = CodeOutputs(logits, attention, torch.zeros(len(logits), dtype=torch.long), attention[:, :, None])
        unspecified = ScoredNote(note, list(mentions), mentions, outputs, prepared.catalogue.concepts)
        scored = specify(unspecified, prepared.proposals.stems)
    coder.set_annotations([doc], [scored])
    return doc


def _load(pipeline: Path, *, rules: bool) -> IcdCoder:
    nlp = spacy.load(pipeline, exclude=["deid_tagger", "redactor"], config={"components.icd_coder.rules": rules})
    coder = nlp.get_pipe("icd_coder")
    assert isinstance(coder, IcdCoder)
    # The row that was trained apart has none.
    coder.cfg.pop("calibration", None)
    return coder


def _micro_f(code: Callable[[Doc], Doc], notes: list[LabelledNote]) -> float:
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_clinical.Tokenizer.v1"}}})
    examples = [note.to_example(nlp) for note in notes]
    for example in examples:
        code(example.predicted)
    return score_codes(examples)["icd_micro_f"]


def ablate_coder(pipeline: Path, without_context: Path, sets: dict[str, list[LabelledNote]], output: Path) -> None:
    """Print each row's micro-F1 on each set, and write them to `output`. The first set chooses the cutoff."""
    whole, plain, tuning = _load(pipeline, rules=True), _load(pipeline, rules=False), next(iter(sets.values()))

    def matcher(coder: IcdCoder) -> Callable[[Doc], Doc]:
        return max((partial(_by_match_alone, coder, each) for each in _CUTOFFS), key=lambda f: _micro_f(f, tuning))

    rows: dict[str, Callable[[Doc], Doc]] = {
        "Candidates alone": matcher(plain),
        "Candidates and rules": matcher(whole),
        "Scored with no hierarchical encoder, and rules": _load(without_context, rules=True),
        "Scored, with no rules": plain,
        "Scored, and rules": whole,
    }
    scores = {title: {name: _micro_f(code, notes) for name, notes in sets.items()} for title, code in rows.items()}
    table = [[title, *(f"{each:.3f}" for each in row.values())] for title, row in scores.items()]
    msg.table(table, header=["Micro-F1", *sets], divider=True)
    output.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_json(output, scores)
