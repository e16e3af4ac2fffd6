"""Where the user's own files go. Nothing is ever written into the install."""

import os
from pathlib import Path

import platformdirs

_APP = "spacy-clinical"


def data_folder() -> Path:
    return Path(os.environ.get("SPACY_CLINICAL_DATA") or platformdirs.user_data_dir(_APP, appauthor=False))


def cache_folder() -> Path:
    return Path(os.environ.get("SPACY_CLINICAL_CACHE") or platformdirs.user_cache_dir(_APP, appauthor=False))
