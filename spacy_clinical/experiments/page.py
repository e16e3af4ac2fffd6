"""What both reports share: Markdown tables, the account of how a run was made, and the plot."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..base.files import all_or_nothing
from .epochs import History
from .plan import Plan

SIGNIFICANCE_LEVEL = 0.01
SIGNIFICANCE_NOTE = (
    f"p is from approximate randomisation over notes, with 9,999 shuffles; * marks p < {SIGNIFICANCE_LEVEL}."
)


def as_text(value: Any) -> str:
    """Labels and paths are the user's, and must not become markup."""
    return re.sub(r"[\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(str(value).split()))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def p_value(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}" + "\\*" * (value < SIGNIFICANCE_LEVEL)


def epochs_cell(history: History | None) -> str:
    """The best epoch, of those run."""
    return f"{history.best} of {len(history.epochs)}{'' if history.converged else ' †'}" if history else "-"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """The first column names the row, and the others are figures."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *([as_text(name), *cells] for name, *cells in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _show(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_show, value))
    return as_text(value if isinstance(value, str) else json.dumps(value))


def account(plan: Plan, histories: Mapping[str, History | None]) -> str:
    """Everything that the reader of a table must know of how its run departed from the config."""
    trained = [history for history in histories.values() if history]
    devices = sorted({epoch.device for history in trained for epoch in history.epochs})
    lines = [f"Each row is one training, on: {', '.join(devices)}. Epochs are the best one, of those run."]
    if not all(history.converged for history in trained):
        lines.append("† Cut short by `training.max_epochs`, before early stopping.")
    for key, (default, value) in plan.changes.items():
        others = [name for name in plan.overriding(key) if name in histories]
        exception = f" It does not apply to: {as_text(', '.join(others))}." if others else ""
        lines.append(f"Changed from the config: `{key}` is {_show(value)}, not {_show(default)}.{exception}")
    if missing := [name for name in plan.rows if name not in histories]:
        lines.append(f"Not run: {as_text(', '.join(missing))}.")
    return "\n".join(f"- {line}" for line in lines)


def _plot(path: Path, scores: Mapping[str, float], curves: Mapping[str, list[float]], names: tuple[str, str]) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 1.5 + 0.3 * max(len(scores), 6)), layout="constrained")
    dots, lines = figure.subplots(1, 2)
    for number, (title, score) in enumerate(scores.items()):
        colour = colormaps["tab20"](number % 20)
        dots.plot(100 * score, number, "o", color=colour)
        dots.annotate(percent(score), (100 * score, number), (6, -3), textcoords="offset points", fontsize=8)
        if curve := curves.get(title):
            lines.plot(range(1, len(curve) + 1), curve, color=colour)
    dots.set_yticks(range(len(scores)), list(scores), parse_math=False)
    dots.invert_yaxis()
    dots.margins(x=0.15)
    dots.grid(axis="y", alpha=0.3)
    dots.set_xlabel(names[0])
    lines.set(xlabel="Epoch", ylabel=names[1], yscale="log")
    with all_or_nothing(path) as unfinished:
        figure.savefig(unfinished, dpi=90, metadata={"Software": None})


def write_page(
    folder: Path,
    sections: Iterable[str],
    *,
    scores: Mapping[str, float],
    curves: Mapping[str, list[float]],
    names: tuple[str, str],
) -> Path:
    """scores, curves: by row title. names: what the two are."""
    _plot(folder / "plot.png", scores, curves, names)
    with all_or_nothing(folder / "tables.md") as unfinished:
        unfinished.write_text("\n\n".join([*sections, f"![{'; '.join(names)}](plot.png)\n"]), encoding="utf-8")
    return folder / "tables.md"
