"""A hue for each label. Kindred labels get neighbouring hues."""

from zlib import crc32

from ..deid.labels import ID_LABELS

_FAMILIES = {
    (345, 372): ("PATIENT",),
    (24, 44): ("DOCTOR", "USERNAME"),
    (66, 84): ("PROFESSION",),
    (104, 164): ("HOSPITAL", "ORGANIZATION", "STREET", "CITY", "STATE", "ZIP", "COUNTRY", "LOCATION-OTHER"),
    (182, 242): ("AGE", "DATE"),
    (252, 288): ID_LABELS,
    (296, 328): ("PHONE", "FAX", "EMAIL", "URL", "IPADDR"),
}
_HUES = {
    label: first + (last - first) * at // len(labels)
    for (first, last), labels in _FAMILIES.items()
    for at, label in enumerate(labels)
}


def hue_of(label: str) -> int:
    return _HUES.get(label, crc32(label.encode(errors="replace"))) % 360
