"""Which split each admission is in."""

import hashlib
from pathlib import Path

from .coded import SPLITS
from .mimic_tables import find_table, open_table, parse_id


def read_splits(folder: Path, subset: str, advice: str) -> dict[int, str]:
    """From `{train,dev,test}_{subset}_hadm_ids.csv`, in their order. `advice` says what to do about a missing file."""
    split_of: dict[int, str] = {}
    for split in SPLITS:
        path = find_table(folder, f"{split}_{subset}_hadm_ids", advice)
        before = len(split_of)
        with open_table(path) as text:
            for number, line in enumerate(text, start=1):
                value = line.strip().strip('"')
                if value.lower() in ("", "hadm_id"):
                    continue
                if (admission := parse_id(value)) is None:
                    raise ValueError(f"{path}, line {number}: a line must hold one hadm_id and nothing else.")
                if (other := split_of.setdefault(admission, split)) != split:
                    raise ValueError(f"{path}, line {number}: the admission is also in the {other} split.")
        if len(split_of) == before:
            raise ValueError(f"{path}: it lists no admission.")
    return split_of


def split_of_patient(patient: int) -> str:
    """73, 11 and 16 in a hundred. The id alone decides, so a new release of the data moves nobody."""
    share = int.from_bytes(hashlib.sha256(str(patient).encode()).digest()) % 100
    return "train" if share < 73 else "dev" if share < 84 else "test"
