"""Outside corpora are optional: work goes on without them, and says so."""

from pathlib import Path

from wasabi import msg


def is_present(path: Path) -> bool:
    if not path.exists():
        msg.warn(f"Going on without the optional corpus {path}")
    return path.exists()
