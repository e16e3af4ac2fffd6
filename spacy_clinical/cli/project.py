"""The steps of project.yml that `spacy train` does not cover."""

from pathlib import Path

import typer
from spacy.util import load_config, registry

from ..base.files import all_or_nothing
from ..corpora.notes import read_notes
from ..corpora.phrasings import read_phrasings
from ..evaluation.coding_ablation import ablate_coder
from ..evaluation.coding_report import read_coded_sets, report_coder, report_codiesp
from ..evaluation.deid_report import report_profiles
from ..evaluation.report import evaluate
from ..training.assembly import assemble
from ..training.cross_validation import cross_validate
from ..training.ordinary_words import write_ordinary_words
from ..training.pretraining import pretrain
from ..training.teacher import label_open_text

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command("assemble")
def assemble_command(
    tagger: Path,
    coder: Path,
    package: Path,
    fast: Path | None = None,
    notes: Path | None = None,
    coding: Path | None = None,
    corpora: Path | None = None,
) -> None:
    """Put trained components into the pipeline package."""
    assemble(tagger, coder, package, fast=fast, notes=notes, coding=coding, corpora=corpora)


@app.command("pretrain")
def pretrain_command(
    config: Path, phrasings: Path, notes: Path, corpora: Path, output: Path, steps: int = 6000
) -> None:
    """Pretrain the phrase and code encoders, for the terminology of a coder's config. 0 steps copies the shipped."""
    block = load_config(config, interpolate=True)["components"]["icd_coder"]["model"]["terminology"]
    terminology = registry.resolve({"terminology": block})["terminology"]
    encoders = pretrain(terminology, read_phrasings(phrasings), read_notes(notes, "train"), corpora, steps=steps)
    with all_or_nothing(output) as unfinished:
        unfinished.write_bytes(encoders)


@app.command("label-open-text")
def label_command(teacher: str, labels: Path, corpora: Path, output: Path) -> None:
    """Turn the open corpora into training notes."""
    label_open_text(teacher, labels, corpora, output)


@app.command("cross-validate")
def cross_validate_command(
    config: Path, notes: Path, accurate: Path, output: Path, folds: int = 3, steps: int = 1000, gpu_id: int = -1
) -> None:
    """Tag each file of notes with a fast profile that was trained on other files."""
    overrides = {"paths.start_from": str(accurate), "training.max_steps": steps, "training.eval_frequency": steps}
    cross_validate(config, notes, output, folds=folds, overrides=overrides, gpu_id=gpu_id)


@app.command("list-words")
def list_words_command(notes: Path, output: Path) -> None:
    """List the ordinary words of the training notes. They are stored in the package, so the notes must be public."""
    write_ordinary_words(read_notes(notes, "train"), output)


@app.command("evaluate-deid")
def evaluate_deid_command(pipeline: Path, notes: Path, assets: Path, output: Path) -> None:
    """Score each profile of a pipeline's tagger."""
    report_profiles(pipeline, notes, assets, assets / "corpora", output)


@app.command("evaluate-icd")
def evaluate_icd_command(pipeline: Path, notes: Path, coding: Path, assets: Path, output: Path) -> None:
    """Score both modes of a pipeline's coder."""
    report_coder(pipeline, notes, coding, assets / "labels", assets / "corpora", output)


@app.command("ablate-coder")
def ablate_coder_command(
    pipeline: Path, without_context: Path, notes: Path, coding: Path, assets: Path, output: Path
) -> None:
    """Score a pipeline's coder stage by stage, beside one that has no hierarchical encoder."""
    sets = read_coded_sets(notes, coding, assets / "labels", assets / "corpora")
    ablate_coder(pipeline, without_context, sets, output)


@app.command("evaluate-codiesp")
def evaluate_codiesp_command(pipeline: Path, corpus: Path, output: Path, procedures: bool = False) -> None:
    """Score a coder that learned CodiEsp's own labels."""
    report_codiesp(pipeline, corpus, output, procedures=procedures)


@app.command("evaluate")
def evaluate_command(pipeline: Path, notes: Path, corpora: Path, output: Path) -> None:
    """Score a pipeline. Exits with 1 if a note of the open corpora fails."""
    raise typer.Exit(0 if evaluate(pipeline, notes, corpora, output) else 1)


if __name__ == "__main__":
    app()
