"""The coding paper's experiment."""

from pathlib import Path

from spacy.util import registry

from ..corpora.coded import SPLITS, CodedNote
from ..corpora.coded_files import read_coded
from ..icd.metrics import count_by_note, measure, tune_threshold
from .epochs import History, initialise, train, training_corpus
from .icd_corpora import CORPORA, convert
from .icd_report import MEASURES, CodingResult, write_report
from .icd_scores import ScoreTable, mean_loss, score_table
from .plan import Row, read_plan
from .run_folder import digest_of, open_run_folder, read_json, row_folder, save_pipeline, write_json


class _Splits:
    def __init__(self, folder: Path) -> None:
        self.dev, self.test = (list(read_coded(folder, split)) for split in ("dev", "test"))
        self.n_train = 0
        codes = {code for note in [*self.dev, *self.test] for code in note.codes}
        for note in read_coded(folder, "train"):
            codes.update(note.codes)
            self.n_train += 1
        self.codes = sorted(codes)
        self.digest = digest_of((split, note) for split in SPLITS for note in read_coded(folder, split))


def _check_terminology(row: Row) -> None:
    """A missing file should stop the experiment now, and not days later, at the last row."""
    if row.model.get("terminology"):
        terminology = registry.resolve({"it": row.config.interpolate()["terminology"]})["it"]
        try:
            _ = terminology.edition
        except ValueError as error:
            advice = "Run `spacy project assets`, set paths.terminology to the file, or leave that row out."
            raise ValueError(f"The row {row.name!r} needs CMS's titles of the codes. {error} {advice}") from None


def _measure(table: ScoreTable, threshold: float) -> dict[str, float | None]:
    return measure(table.gold, table.scores, threshold, procedures=table.procedures, in_corpus=table.in_corpus)


def _run_row(row: Row, folder: Path, splits: _Splits, *, counts_strays: bool) -> None:
    def score(notes: list[CodedNote]) -> ScoreTable:
        return score_table(nlp, notes, splits.codes, counts_strays=counts_strays)

    def judge() -> float:
        if by == "loss":
            return mean_loss(nlp, splits.dev)
        dev = score(splits.dev)
        return _measure(dev, tune_threshold(dev.gold, dev.scores))[by] or 0.0

    if (by := row.config["early_stopping"]["by"]) not in ("loss", *MEASURES):
        raise ValueError(f"early_stopping.by cannot be {by!r}. Choose from: loss, {', '.join(MEASURES)}.")
    nlp = initialise(row)
    corpus = training_corpus(nlp)
    history = train(nlp, folder, lambda: corpus(nlp), judge, choose=min if by == "loss" else max)
    threshold = tune_threshold(*score(splits.dev)[:2])
    config = nlp.config.copy()
    config["components"]["icd_coder"]["threshold"] = threshold
    save_pipeline(nlp, config, folder / "model")
    test = score(splits.test)
    measures = _measure(test, threshold)
    counts = count_by_note(test.gold, test.scores, threshold).tolist()
    write_json(folder / "result.json", {"history": history, "threshold": threshold, "test": measures, "counts": counts})
    (folder / "checkpoint.safetensors").unlink()


def _read_result(row: Row, path: Path) -> CodingResult:
    stored = read_json(path)
    return CodingResult(
        row, History.from_json(stored["history"]), stored["threshold"], stored["test"], stored["counts"]
    )


def ablate_icd(
    plan_path: Path, name: str, source: Path, *, corpora: Path, work: Path, report: Path, rows: str, settings: str
) -> Path:
    """Train those of `rows` that have no result yet, and report on all that have. RETURNS: the report's page."""
    if name not in CORPORA:
        raise ValueError(f"Unknown corpus {name!r}. Choose from: {', '.join(CORPORA)}.")
    corpus, work = CORPORA[name], work / name
    given = {**corpus.settings(corpora), "paths.cache": str(work / "translations.sqlite")}
    # Before the corpus is converted, which takes minutes for MIMIC.
    for row in read_plan(plan_path, settings, given).choose(rows):
        _check_terminology(row)
    open_run_folder(work)
    converted = convert(corpus, source, work)
    splits = _Splits(converted)
    plan = read_plan(plan_path, settings, {**given, "paths.corpus": str(converted)})
    paths = {row.name: row_folder(work, row, splits.digest) / "result.json" for row in plan.rows.values()}
    about = (
        f"{name}: {splits.n_train:,} training, {len(splits.dev):,} dev and {len(splits.test):,} test notes, "
        f"with {len(splits.codes):,} codes."
    )
    about += corpus.remark(source)

    def report_finished() -> Path:
        results = [_read_result(plan.rows[each], path) for each, path in paths.items() if path.exists()]
        return write_report(report / name, about, plan, results)

    for row in plan.choose(rows):
        if not paths[row.name].exists():
            _run_row(row, paths[row.name].parent, splits, counts_strays=not corpus.is_restricted)
            # A row can take days, and the next may fail.
            report_finished()
    return report_finished()
