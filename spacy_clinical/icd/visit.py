"""What decides how a note is coded, beside its words."""

import datetime
import re
from typing import Any, NamedTuple

from ..text.context import ContextError, is_placeholder, read_context

MODES = ("billing", "mentions")
_SEXES = dict.fromkeys(("f", "female", "woman"), "female") | dict.fromkeys(("m", "male", "man"), "male")
# The guidelines count emergency and observation visits as outpatient.
_SETTINGS = dict.fromkeys(("outpatient", "op", "emergency", "ed", "er", "observation"), "outpatient")
_SETTINGS |= dict.fromkeys(("inpatient", "ip"), "inpatient")
_OF_A_STAY = re.compile(
    r"(?<!the )(?<!his )(?<!her )\bdischarge\s+summary|\bhospital\s+(?:course|day)|\bHD\s?#?\s?\d|\bICU\s+day|"
    r"\b(?:admission|admit)\s+(?:date|note|h\s?&\s?p|diagnos[ie]s|history\s+and)|\bdate\s+of\s+admission|"
    r"\b(?:admitted|admitting\s+diagnos[ie]s)\s?:|\b(?:inpatient|hospitalist|ICU)\s+(?:progress|consult|note|h\s?&\s?p)",
    re.IGNORECASE,
)
_OF_AN_OFFICE = re.compile(r"\b(?:(?:office|clinic)\s+(?:visit|note)|outpatient|follow[- ]?up\s+visit)", re.IGNORECASE)
_HEADER_LENGTH = 200


class Visit(NamedTuple):
    mode: str = MODES[0]
    is_inpatient: bool = False
    day: datetime.date | None = None
    age: int | None = None
    sex: str | None = None


def read_setting(value: Any, name: str) -> str | None:
    if is_placeholder(text := str(value).strip().lower()):
        return None
    if text not in _SETTINGS:
        raise ContextError(f"{name} must be outpatient, emergency or inpatient.")
    return _SETTINGS[text]


def read_visit(context: Any, text: str, mode: str) -> Visit:
    """Where the context gives no setting, a note is an outpatient's unless it shows that it belongs to a stay."""
    _, day, born, _ = read_context(context)
    if setting := read_setting(context.get("setting"), 'The context\'s "setting"'):
        is_inpatient = setting == "inpatient"
    else:
        is_inpatient = bool(_OF_A_STAY.search(text)) and not _OF_AN_OFFICE.search(text, 0, _HEADER_LENGTH)
    age = day.year - born.year - ((day.month, day.day) < (born.month, born.day)) if day and born else None
    return Visit(mode, is_inpatient, day, age, _SEXES.get(str(context.get("sex")).strip().lower()))
