"""Our own notes, which an adaptation rehearses so that it does not forget."""

from functools import cache
from pathlib import Path

from ...corpora.notes import LabelledNote, read_notes


def own_asset(name: str) -> Path:
    """A wheel has the assets inside the package, and a clone beside it."""
    package = Path(__file__).parents[2]
    return (package if (package / "assets").is_dir() else package.parent) / "assets" / name


@cache
def own_notes(folder: str, split: str) -> list[LabelledNote]:
    return read_notes(own_asset(folder), split)
