"""The tables of the de-identification experiment."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from ..corpora.annotated import AnnotatedNote
from ..deid.metrics import MODES, Counts, Mode, count_by_label
from ..evaluation.significance import approximate_randomisation
from ..text.spans import Identifier
from .deid_errors import error_sections
from .epochs import History
from .page import SIGNIFICANCE_NOTE, account, as_text, epochs_cell, p_value, percent, table, write_page
from .plan import Plan, Row

_NO_VECTORS = " **Unlike in the paper, words have no pretrained vectors**: set `paths.vectors`."
_Notes = list[AnnotatedNote]


class TaggingResult(NamedTuple):
    row: Row
    history: History | None  # an ensemble has none
    dev_f1: float
    found: list[list[Identifier]]  # for each test note


def _count(result: TaggingResult, test: _Notes, mode: Mode) -> list[dict[str, Counts]]:
    pairs = zip(test, result.found, strict=True)
    return [count_by_label(note.text, note.identifiers, found, mode) for note, found in pairs]


def _by_note(result: TaggingResult, test: _Notes, mode: Mode) -> list[Counts]:
    return [sum(note.values(), Counts()) for note in _count(result, test, mode)]


def _lstm_twin(row: Row, plan: Plan) -> str | None:
    """The row that differs from a GRU's in its cell alone."""
    twin = {**row.model, "cell": "lstm"}
    return next((name for name, other in plan.rows.items() if other is not row and other.model == twin), None)


def _main_table(plan: Plan, results: list[TaggingResult], strict: dict[str, list[Counts]]) -> str:
    lines = []
    for row, history, dev_f1, _ in results:
        total = sum(strict[row.name], Counts())
        tests = (
            p_value(approximate_randomisation(strict[row.name], strict[other]) if other in strict else None)
            for other in (row.against, _lstm_twin(row, plan))
        )
        figures = (f"{100 * share:.2f}" for share in (total.precision, total.recall, total.f1, dev_f1))
        lines.append([row.title, *figures, *tests, epochs_cell(history)])
    return table(["Row", "Precision", "Recall", "F1", "Dev F1", "p, baseline", "p, LSTM", "Epochs"], lines)


def _mode_table(results: list[TaggingResult], test: _Notes, types: str) -> str:
    modes = [mode for mode in MODES if mode.types == types]
    totals = ([sum(_by_note(result, test, mode), Counts()) for mode in modes] for result in results)
    lines = (
        [result.row.title, *(percent(total.f1 if any(total) else None) for total in row)]
        for result, row in zip(results, totals, strict=True)
    )
    return table(["Row", *(f"{mode.match.title()} {mode.unit}" for mode in modes)], lines)


def _label_table(results: list[TaggingResult], test: _Notes) -> str:
    """For the row of each cell, and the ensemble, that is best on the dev split."""
    best = {result.row.model.get("cell"): result for result in sorted(results, key=lambda result: result.dev_f1)}
    shown = [result for result in results if any(result is each for each in best.values())]
    totals: dict[str, list[Counts]] = defaultdict(lambda: [Counts()] * len(shown))
    for column, result in enumerate(shown):
        for note in _count(result, test, Mode()):
            for label, counts in note.items():
                totals[label][column] += counts
    lines = (
        [label, row[0].tp + row[0].fn, *(percent(each.f1) for each in row)] for label, row in sorted(totals.items())
    )
    return table(["Label", "Spans", *(as_text(result.row.title) for result in shown)], lines)


def _first_near_best(history: History) -> int:
    """Steadier than the best epoch, which on a plateau is a matter of chance."""
    best = history.epochs[history.best - 1].dev
    return next(number for number, epoch in enumerate(history.epochs, start=1) if epoch.dev >= best - 0.005)


def _convergence_table(results: list[TaggingResult]) -> str:
    by_cell = defaultdict(list)
    for row, history, *_ in results:
        if history:
            by_cell[row.model["cell"].upper()].append(history)
    lines = (
        [
            cell,
            f"{mean(history.best for history in histories):.1f}",
            f"{mean(map(_first_near_best, histories)):.1f}",
            f"{sum(not history.converged for history in histories)} of {len(histories)}",
        ]
        for cell, histories in by_cell.items()
    )
    return table(["Cell", "Mean best epoch", "Mean first epoch within 0.5 of the best", "Rows cut short"], lines)


def _about(names: tuple[str, str], training: _Notes, dev: _Notes, test: _Notes) -> str:
    labels = Counter(span.label for note in test for span in note.identifiers)
    text = (
        f"Trained on {as_text(names[0])}: {len(training):,} notes, and {len(dev):,} for early stopping. "
        f"Tested on {as_text(names[1])}: {len(test):,} notes, {labels.total():,} spans. Figures are percentages."
    )
    if unseen := sorted(labels.keys() - {span.label for note in training for span in note.identifiers}):
        count = sum(labels[label] for label in unseen)
        text += f" {count:,} test spans have a label that training lacks: {as_text(', '.join(unseen))}."
    texts = {note.text for note in [*training, *dev]}
    if shared := sum(note.text in texts for note in test):
        text += f" **{shared:,} test notes are also in the training or dev split.**"
    return text


def write_report(
    folder: Path, plan: Plan, results: list[TaggingResult], *, names: tuple[str, str], splits: tuple[_Notes, ...]
) -> Path:
    """names: of the training corpus and of the test split. splits: the training, dev and test notes."""
    test = splits[-1]
    strict = {result.row.name: _by_note(result, test, Mode()) for result in results}
    baselines = dict.fromkeys(plan.rows[row.against].title for row in plan.rows.values() if row.against)
    sections = [
        "# De-identification",
        _about(names, *splits) + _NO_VECTORS * (not results[0].row.config["paths"]["vectors"]),
        account(plan, {result.row.name: result.history for result in results}),
        "## Strict, by entity, all types",
        f'The baseline is "{as_text(" and ".join(baselines))}". A GRU is also tested against the LSTM with the same '
        f"embeddings. {SIGNIFICANCE_NOTE}",
        _main_table(plan, results, strict),
        "## Epochs to convergence",
        _convergence_table(results),
        "## F1 in every mode",
        "All types:",
        _mode_table(results, test, "all"),
        "HIPAA types:",
        _mode_table(results, test, "hipaa"),
        "## Strict F1 by label",
        "For the row of each kind that is best on the dev split.",
        _label_table(results, test),
        *error_sections(
            [(result.row.model, result.found) for result in results if not result.row.members],
            [note.identifiers for note in test],
        ),
    ]
    return write_page(
        folder,
        sections,
        scores={result.row.title: sum(strict[result.row.name], Counts()).f1 for result in results},
        curves={
            row.title: [100 * (1 - epoch.dev) for epoch in history.epochs] for row, history, *_ in results if history
        },
        names=("Test strict F1 (%)", "100 less dev strict F1"),
    )
