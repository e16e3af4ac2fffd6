"""Remove identifiers from clinical notes and assign ICD codes, as spaCy components.

The components register themselves through entry points. This module imports nothing, so `--help` is instant.
"""

__version__ = "0.1.0"
