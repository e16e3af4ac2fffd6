"""What a run did, in counts that identify nobody."""

from collections import Counter
from typing import Any

_CODES_SAVED, _CODES_SHOWN = 25, 5


def _counts(counts: list[tuple[str, int]]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts)


class Summary:
    def __init__(self) -> None:
        self.done = self.failed = 0
        self.labels: Counter[str] = Counter()
        self.codes: Counter[str] = Counter()
        self.editions: Counter[str] = Counter()

    @property
    def read(self) -> int:
        return self.done + self.failed

    def add(self, entry: dict[str, Any]) -> None:
        if "cause" in entry:
            self.failed += 1
            return
        codes = entry["result"].get("codes", ())
        self.done += 1
        self.labels.update(entry["labels"])
        self.codes.update(code["code"] for code in codes)
        self.editions.update(f"{code['system']} {code['edition']}".strip() for code in codes)

    def as_data(self) -> dict[str, Any]:
        return {
            "notes": {"read": self.read, "done": self.done, "failed": self.failed},
            "identifiers": dict(self.labels.most_common()),
            "commonest_codes": dict(self.codes.most_common(_CODES_SAVED)),
            "codes_by_edition": dict(self.editions),
        }

    def lines(self) -> list[str]:
        lines = [f"{self.read:,} read: {self.done:,} done, {self.failed:,} failed."]
        lines.append(f"Identifiers: {_counts(self.labels.most_common()) or 'none'}.")
        if self.codes:
            codes = _counts(self.codes.most_common(_CODES_SHOWN))
            lines.append(f"Commonest codes ({', '.join(self.editions)}): {codes}.")
        return lines
