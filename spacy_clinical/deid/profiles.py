"""The tagger's two profiles, and the model behind each."""

from collections.abc import Collection
from typing import Any

from thinc.api import Model

from .fast import FastTaggerModel

MODEL_FILES = {"accurate": "model", "fast": "fast_model"}


def profile_models(model: Model, fast_model: Model | None) -> dict[str, Any]:
    if fast_model is None:
        return {"accurate": model}
    if not isinstance(fast_model, FastTaggerModel) or (encoder := getattr(model, "contextual", None)) is None:
        raise ValueError("fast_model must be a FastTagger, beside a model with a contextual embedding.")
    fast_model.encoder = encoder
    return {"accurate": model, "fast": fast_model}


def require_profile(profile: str, available: Collection[str]) -> None:
    if profile not in MODEL_FILES:
        raise ValueError(f"Unknown profile {profile!r}. Choose from: {', '.join(MODEL_FILES)}.")
    if profile not in available:
        raise ValueError(f"This tagger has no {profile} profile. It has: {', '.join(available)}.")
