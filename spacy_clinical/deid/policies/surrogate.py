"""The `surrogate` policy: realistic replacements that are derived from a key."""

from collections.abc import Callable
from datetime import timedelta

from ...text.tokenizer import essence
from ..labels import ID_LABELS, NAME_LABELS
from .dates import OLDEST_KEPT_AGE, DateReader, years_old
from .key import Key
from .note import Mention, Note
from .stand_in import StandIns
from .words import NAME_WORD, initials_of

# One to four years back, and never near a whole year or on a whole week. So whichever part of a date is written,
# be it only the year, the season or the weekday, that part changes.
_SHIFTS = [days for days in range(365, 4 * 365) if 50 <= days % 365 <= 315 and days % 7]
_MAKERS: dict[str, Callable[[StandIns, str], str]] = {
    **dict.fromkeys((*NAME_LABELS, "USERNAME"), StandIns.name),
    **dict.fromkeys((*ID_LABELS, "ZIP"), StandIns.number),
    **dict.fromkeys(("HOSPITAL", "ORGANIZATION", "LOCATION-OTHER"), StandIns.place),
    **dict.fromkeys(("PHONE", "FAX"), StandIns.phone),
    "CITY": StandIns.city,
    "STREET": StandIns.street,
    "STATE": StandIns.state,
    "COUNTRY": StandIns.country,
    "PROFESSION": StandIns.job,
    "EMAIL": StandIns.email,
    "URL": StandIns.url,
    "IPADDR": StandIns.ip_address,
}
# No real identifier is longer, and the work on one grows faster than its length.
_MAX_LENGTH = 300


def _shifted(mention: Mention, dates: DateReader, shift: timedelta) -> str:
    ends = dates.read(mention)
    if not ends or any(dates.reveals_old_age(written, mention) for written in ends):
        return mention.tag
    last = dates.day_of(ends[-1])
    new = [written.shifted(dates.day_of(written, last), shift) for written in ends]
    joint = mention.text[len(ends[0].text) : -len(ends[-1].text)]
    return joint.join(new)


def surrogate(key: Key, note: Note) -> list[str | None]:
    patient = note.context.patient or ""
    stand_ins, dates = StandIns(key, patient), DateReader(note)
    shift = timedelta(key.choose(_SHIFTS, patient, "shift"))
    names = (NAME_WORD.findall(mention.text) for mention in note.mentions if mention.label in NAME_LABELS)
    initials = {form.upper() for words in names if len(words) > 1 for form in initials_of(words)}

    def replace(mention: Mention) -> str | None:
        if mention.label == "AGE":
            if (age := years_old(mention, note)) is not None and age <= OLDEST_KEPT_AGE:
                return None
            new = mention.tag if age is None else "90+"
            return mention.tag if new == mention.text else new
        if mention.label == "DATE":
            new = _shifted(mention, dates, shift)
        elif mention.label in NAME_LABELS and mention.text in initials:
            new = stand_ins.initials(mention.text)
        elif mention.label in _MAKERS and len(mention.text) <= _MAX_LENGTH:
            new = _MAKERS[mention.label](stand_ins, mention.text)
        else:
            return mention.tag
        return mention.tag if essence(new) == essence(mention.text) else new

    return [replace(mention) for mention in note.mentions]
