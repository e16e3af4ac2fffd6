"""Official lists and billing tables leave out the dot, and without it a diagnosis and a procedure can read alike."""

import re
from typing import NamedTuple


class CodeForm(NamedTuple):
    name: str
    pattern: re.Pattern[str]  # what stands before the dot, and what after

    def dotted(self, code: str) -> str | None:
        """The code as its system prints it, or None if it is not of this form."""
        match = self.pattern.fullmatch(code.strip().upper())
        return ".".join(filter(None, match.groups())) if match else None


ICD9_DIAGNOSIS = CodeForm("ICD-9-CM diagnosis", re.compile(r"(E[0-9]{3}|[0-9V][0-9]{2})\.?([0-9]{0,2})"))
ICD9_PROCEDURE = CodeForm("ICD-9-CM procedure", re.compile(r"([0-9]{2})\.?([0-9]{1,2})"))
ICD10_DIAGNOSIS = CodeForm("ICD-10-CM", re.compile(r"([A-Z][0-9A][0-9A-Z])\.?([0-9A-Z]{0,4})"))
# Coders who cannot tell the approach or the device stop after the fourth character.
ICD10_PROCEDURE = CodeForm("ICD-10-PCS", re.compile(r"([0-9BCDFGHX][0-9A-Z]{3,6})"))
