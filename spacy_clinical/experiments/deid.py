"""The de-identification paper's experiment."""

import random
from pathlib import Path
from typing import cast

import spacy
from spacy.language import Language
from spacy.util import minibatch

from ..corpora.annotated import AnnotatedNote
from ..corpora.standoff import read_annotated
from ..deid.frozen import cache_frozen_vectors
from ..deid.metrics import Counts, Mode, count_by_label
from ..deid.tagger import DeidTagger
from ..text.spans import Identifier
from .deid_report import TaggingResult, write_report
from .epochs import History, initialise, train, training_corpus
from .plan import Row, read_plan
from .run_folder import digest_of, open_run_folder, read_json, row_folder, save_pipeline, write_json

_NOTES_AT_ONCE = 64


def _tagger(nlp: Language) -> DeidTagger:
    return cast(DeidTagger, nlp.get_pipe("deid_tagger"))


def _find(nlp: Language, notes: list[AnnotatedNote]) -> list[list[Identifier]]:
    """In batches even on a CPU, where the component takes one note at a time, since this runs after every epoch."""
    batches = minibatch((nlp.make_doc(note.text) for note in notes), _NOTES_AT_ONCE)
    return [reading.found for docs in batches for reading in _tagger(nlp)._read_together(docs)]


def _strict_f1(nlp: Language, notes: list[AnnotatedNote]) -> float:
    pairs = zip(notes, _find(nlp, notes), strict=True)
    by_label = (count_by_label(note.text, note.identifiers, found, Mode()) for note, found in pairs)
    return sum((counts for each in by_label for counts in each.values()), Counts()).f1


def _train_row(row: Row, folder: Path, dev: list[AnnotatedNote], members: list[Path]) -> None:
    nlp = initialise(row)
    history = None
    if members:
        for layer, member in zip(_tagger(nlp).model.layers, members, strict=True):
            layer.from_bytes(_tagger(spacy.load(member / "model")).model.to_bytes())
    else:
        examples = list(training_corpus(nlp)(nlp))
        history = train(
            nlp, folder, lambda: random.sample(examples, len(examples)), lambda: _strict_f1(nlp, dev), choose=max
        )
    for earlier in folder.glob("found-*.json"):
        earlier.unlink()
    save_pipeline(nlp, nlp.config, folder / "model")
    write_json(folder / "training.json", {"history": history, "dev_f1": _strict_f1(nlp, dev)})
    (folder / "checkpoint.safetensors").unlink(missing_ok=True)


def _read_result(row: Row, path: Path) -> TaggingResult:
    training = read_json(path.with_name("training.json"))
    found = [[Identifier(*span) for span in note] for note in read_json(path)]
    return TaggingResult(row, training["history"] and History.from_json(training["history"]), training["dev_f1"], found)


def _name(corpus: Path) -> str:
    """A folder's own name, or that of the folder in which an archive lies, joined with the archive's."""
    corpus = corpus.absolute()
    return corpus.name if corpus.is_dir() else f"{corpus.parent.name}-{corpus.name.partition('.')[0]}"


def ablate_deid(
    plan_path: Path,
    corpus: Path,
    *,
    test_corpus: Path,
    test_split: str,
    work: Path,
    report: Path,
    rows: str,
    settings: str,
) -> Path:
    """Train and test those of `rows` that have no result yet, and report on all that have. RETURNS: the report's page.

    Another `test_corpus` reuses the trained rows.
    """
    name, test_name = _name(corpus), _name(test_corpus)
    work = work / name
    plan = read_plan(plan_path, settings, {"paths.corpus": str(corpus), "paths.cache": str(work / "vectors")})
    chosen = plan.choose(rows)
    training, dev = (read_annotated(corpus, split) for split in ("train", "dev"))
    test = read_annotated(test_corpus, test_split)
    open_run_folder(work)
    digest, found_name = digest_of([training, dev]), f"found-{digest_of(note.text for note in test)}.json"
    folders = {row.name: row_folder(work, row, digest) for row in plan.rows.values()}

    for row in chosen:
        folder = folders[row.name]
        if not (folder / "training.json").exists():
            _train_row(row, folder, dev, [folders[member] for member in row.members])
        if not (folder / found_name).exists():
            # The saved pipeline is tested, since that is what a user would load.
            nlp = spacy.load(folder / "model")
            if cache := row.config["paths"]["cache"]:
                cache_frozen_vectors(_tagger(nlp).model, cache)
            write_json(folder / found_name, _find(nlp, test))

    paths = {row: folder / found_name for row, folder in folders.items()}
    results = [_read_result(plan.rows[row], path) for row, path in paths.items() if path.exists()]
    is_own_test = test_corpus.resolve() == corpus.resolve() and test_split == "test"
    title = name if is_own_test else f"{name}-on-{test_name}-{test_split}"
    return write_report(
        report / title, plan, results, names=(name, f"{test_name}, {test_split}"), splits=(training, dev, test)
    )
