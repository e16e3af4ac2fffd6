"""Codes that do not fit the patient's sex or age. They are flagged and never dropped, since records err too."""

from ..finding import is_within
from ..visit import Visit

_ONLY_FOR = {
    "female": (
        "A34 B37.3 C51-C58 C79.6 D06 D07.0-D07.3 D25-D28 D39 E28 F53 M83.0 N70-N98 O Q50-Q52 R87 Z01.4 Z12.4 "
        "Z32.01 Z33-Z37 Z39 Z3A Z78.0 Z85.41-Z85.44 Z90.71 Z90.72 Z97.5"
    ),
    "male": "B26.0 C60-C63 D07.4-D07.6 D29 D40 E29 I86.1 N40-N53 Q53-Q55 R86 R97.2 Z12.5 Z85.45-Z85.49 Z98.52",
}
# The least and the greatest age in years.
_AGES = {
    (0, 0): "Z00.11 Z05 Z38 R10.83 R68.11-R68.13",
    (0, 17): "Z00.12 Z68.5 R62.51 E30.1 T74.12 T76.12 L22",
    (9, 64): "O Z33 Z34 Z37 Z39 Z3A",
    (15, 150): "Z00.0 Z68.1-Z68.4 R54 R62.7 G30 F01 F03 H25 H35.3 I25.1 I70 M81.0 N40 N95 T74.11 T76.11",
}


def conflicts(code: str, visit: Visit) -> list[str]:
    is_other_sex = any(visit.sex not in (None, sex) and is_within(code, codes) for sex, codes in _ONLY_FOR.items())
    is_other_age = any(
        visit.age is not None and not least <= visit.age <= most and is_within(code, codes)
        for (least, most), codes in _AGES.items()
    )
    return ["sex-conflict"] * is_other_sex + ["age-conflict"] * is_other_age
