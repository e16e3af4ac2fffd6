"""The experiments of project.yml."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import typer

from ..base.device import use_gpu
from ..experiments.deid import ablate_deid
from ..experiments.export import export_spans
from ..experiments.icd import ablate_icd

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@contextmanager
def _command(gpu_id: int, needs: tuple[str, ...] = ("matplotlib", "sklearn")) -> Iterator[None]:
    try:
        if not all(map(find_spec, needs)):
            raise ValueError("The experiments need the `experiments` extra: pip install -e '.[experiments]'")
        use_gpu(gpu_id)
        yield
    except (ValueError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _show(page: Path) -> None:
    typer.echo(f"{page.read_text(encoding='utf-8')}\nWritten to {page}")


@app.command("icd")
def icd_command(
    corpus: str,
    source: Path,
    plan: Path = Path("configs/ablate-icd.yml"),
    corpora: Path = Path("assets/corpora"),
    work: Path = Path("training/ablate-icd"),
    report: Path = Path("metrics/ablate-icd"),
    rows: str = "all",
    settings: str = "",
    gpu_id: int = -1,
) -> None:
    """Run the coding paper's experiment, or go on with it."""
    with _command(gpu_id):
        _show(ablate_icd(plan, corpus, source, corpora=corpora, work=work, report=report, rows=rows, settings=settings))


@app.command("deid")
def deid_command(
    corpus: Path,
    test_corpus: str = "",
    test_split: str = "test",
    plan: Path = Path("configs/ablate-deid.yml"),
    work: Path = Path("training/ablate-deid"),
    report: Path = Path("metrics/ablate-deid"),
    rows: str = "all",
    settings: str = "",
    gpu_id: int = -1,
) -> None:
    """Run the de-identification paper's experiment, or go on with it."""
    with _command(gpu_id):
        page = ablate_deid(
            plan,
            corpus,
            test_corpus=Path(test_corpus or corpus),
            test_split=test_split,
            work=work,
            report=report,
            rows=rows,
            settings=settings,
        )
        _show(page)


@app.command("export")
def export_command(
    corpus: Path, output: Path, split: str = "test", format: str = "i2b2", pipeline: str = "", gpu_id: int = -1
) -> None:
    """Write a corpus as i2b2 XML or brat, with its own spans or a pipeline's."""
    with _command(gpu_id, needs=()):
        typer.echo(f"{export_spans(corpus, split, output, format=format, pipeline=pipeline)} notes written to {output}")


if __name__ == "__main__":
    app()
