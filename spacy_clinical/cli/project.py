"""The steps of project.yml that `spacy train` does not cover."""

from pathlib import Path

import typer

from ..evaluation.report import evaluate
from ..training.assembly import assemble

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command("assemble")
def assemble_command(tagger: Path, coder: Path, package: Path) -> None:
    """Put trained components into the pipeline package."""
    assemble(tagger, coder, package)


@app.command("evaluate")
def evaluate_command(pipeline: Path, notes: Path, corpora: Path, output: Path) -> None:
    """Score a pipeline. Exits with 1 if a note of the open corpora fails."""
    raise typer.Exit(0 if evaluate(pipeline, notes, corpora, output) else 1)


if __name__ == "__main__":
    app()
