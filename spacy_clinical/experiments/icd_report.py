"""The tables of the coding experiment."""

from pathlib import Path
from typing import NamedTuple

from ..evaluation.significance import approximate_randomisation
from .epochs import History
from .page import SIGNIFICANCE_NOTE, account, epochs_cell, p_value, percent, table, write_page
from .plan import Plan, Row

_BY_THRESHOLD = {
    "f1_micro": "Micro-F1",
    "f1_macro_mullenbach": "Macro-F1 (Mullenbach)",
    "f1_macro_edin": "Macro-F1 (Edin)",
    "f1_diagnosis": "Diagnosis F1",
    "f1_procedure": "Procedure F1",
}
_BY_RANK = {
    "auc_macro": "Macro AUC",
    "auc_micro": "Micro AUC",
    "p_at_5": "P@5",
    "p_at_8": "P@8",
    "p_at_15": "P@15",
    "map": "MAP",
    "map_diagnosis": "Diagnosis MAP",
    "map_procedure": "Procedure MAP",
}
MEASURES = _BY_THRESHOLD | _BY_RANK


class CodingResult(NamedTuple):
    row: Row
    history: History
    threshold: float
    measures: dict[str, float | None]
    counts: list[list[int]]  # each test note's true positives, false positives and false negatives


def _f1_table(results: list[CodingResult], numbers: dict[str, int]) -> str:
    counts = {result.row.name: result.counts for result in results}
    lines = []
    for row, history, threshold, measures, own in results:
        test = ["-", "-"]
        if row.against in counts:
            test = [f"{numbers[row.against]}", p_value(approximate_randomisation(own, counts[row.against]))]
        figures = (percent(measures[key]) for key in _BY_THRESHOLD)
        lines.append([f"{numbers[row.name]}. {row.title}", *figures, f"{threshold:.2f}", epochs_cell(history), *test])
    return table(["Row", *_BY_THRESHOLD.values(), "Threshold", "Epochs", "Against row", "p"], lines)


def write_report(folder: Path, about: str, plan: Plan, results: list[CodingResult]) -> Path:
    numbers = {name: number for number, name in enumerate(plan.rows, start=1)}
    ranked = (
        [f"{numbers[result.row.name]}. {result.row.title}", *(percent(result.measures[key]) for key in _BY_RANK)]
        for result in results
    )
    sections = [
        "# ICD coding",
        f"{about} Figures are percentages on the test split.",
        account(plan, {result.row.name: result.history for result in results}),
        "## Assigned codes",
        f"Each row's threshold has the best micro-F1 on the dev split. For micro-F1, {SIGNIFICANCE_NOTE}",
        _f1_table(results, numbers),
        "## Ranked codes",
        table(["Row", *_BY_RANK.values()], ranked),
    ]
    curves = {result.row.title: [epoch.dev for epoch in result.history.epochs] for result in results}
    if (by := results[0].row.config["early_stopping"]["by"]) == "loss":
        # Rows differ in their loss, so each is shown against its own best.
        curves = {title: [loss / max(min(curve), 1e-12) for loss in curve] for title, curve in curves.items()}
    return write_page(
        folder,
        sections,
        scores={result.row.title: result.measures["f1_micro"] or 0.0 for result in results},
        curves=curves,
        names=("Test micro-F1 (%)", "Dev loss, over the row's lowest" if by == "loss" else f"Dev {MEASURES[by]}"),
    )
