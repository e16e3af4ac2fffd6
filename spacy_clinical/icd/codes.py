"""What the written form of a code says about it. Codes are strings, dotted as their system prints them."""

import re

# ICD-9-CM procedures have two digits before the dot. ICD-10-PCS has no dot, and no section E or V.
_PROCEDURE = re.compile(r"\d\d(\.\d{1,2})?|[0-9BCDFGHX][0-9A-Z]{3,6}")


def is_procedure(code: str) -> bool:
    return _PROCEDURE.fullmatch(code) is not None


def category(code: str) -> str:
    """What stands before the dot, such as "428", "E878", "39" or "I50". For ICD-10-PCS, the table, as in "0TT-"."""
    if len(code) > 3 and "." not in code and is_procedure(code):
        # The dash keeps the imaging table B20 apart from the diagnosis B20.
        return f"{code[:3]}-"
    return code.partition(".")[0]
