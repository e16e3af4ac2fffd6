"""An evaluation for people to read, at a terminal or as a page. It holds counts, labels and codes, and no note."""

from collections.abc import Iterator
from math import floor
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from ...corpora.corrections import CODES, IDENTIFIERS
from .measures import MOST_LEAKS_SHOWN

TITLES = {
    IDENTIFIERS: {
        "recall": "Word recall",
        "notes_with_no_leak": "Notes with no leak",
        "precision": "Word precision",
        "strict_f1": "Strict F1",
    },
    CODES: {
        "micro_f1": "Micro-F1",
        "precision": "Precision",
        "recall": "Recall",
        "category_f1": "Category F1",
        "macro_f1": "Macro-F1",
        "notes_all_right": "Notes all right",
    },
}


def percent(share: float | None) -> str:
    """Only a perfect score is shown as 100%."""
    return "-" if share is None else f"{min(share, 0.999) if share < 1 else 1:.1%}"


def interval(figure: dict[str, Any]) -> str:
    return " to ".join(map(percent, figure["interval"] or ()))


def _line(title: str, figure: dict[str, Any], *, with_counts: bool) -> str:
    counts = f"{figure['count']:,} of {figure['of']:,}" if with_counts else ""
    return f"  {title:<22}{percent(figure['value']):>7}{counts:>18}  {interval(figure):>16}".rstrip()


def as_lines(report: dict[str, Any]) -> Iterator[str]:
    for task, titles in TITLES.items():
        if figures := report.get(task):
            intervals = ", with 95% confidence intervals" * figures["random_sample"]
            yield f"{task.capitalize()} (notes: {figures['notes']:,}, patients: {figures['patients']:,}){intervals}"
            for name, title in titles.items():
                yield _line(title, figures[name], with_counts=not name.endswith("f1"))
            if labels := figures.get("recall_by_label"):
                yield "  Word recall by label"
                yield from (_line(f"  {label}", figure, with_counts=True) for label, figure in labels.items())
            yield ""
    yield from report["remarks"]


def as_html(report: dict[str, Any]) -> str:
    labels = report.get(IDENTIFIERS, {}).get("recall_by_label", {}).values()
    lowest = min((min([figure["value"], *(figure["interval"] or ())]) for figure in labels), default=0)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": percent, "interval": interval, "count": "{:,}".format}
    template = environment.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return template.render(
        report=report, titles=TITLES, axis_from=min(0.8, floor(lowest * 5) / 5), most=MOST_LEAKS_SHOWN
    )
