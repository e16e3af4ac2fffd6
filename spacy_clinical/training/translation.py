"""Sentence translation with a local Hugging Face model, remembered in a SQLite file."""

import hashlib
import inspect
import json
import sqlite3
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch

from ..base.device import current_device, has_bfloat16

_CACHE_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"scTr")
_BATCH_PIECES = 4096
# Twice this still fits a model with 512 positions.
_MAX_PIECES = 250
_SECONDS_BETWEEN_REPORTS = 30
# T5 models are told what to do in English.
_LANGUAGE_NAMES = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "nl": "Dutch",
    "pt": "Portuguese",
    "ro": "Romanian",
}


def translate(sentences: Iterable[str], source: str, target: str, model: str, cache: Path) -> dict[str, str]:
    """Each sentence's translation, which is empty if it is too long or the model never ends it.

    `{source}` and `{target}` in the model's name stand for the languages. It is loaded only if the cache falls short.
    """
    name = _model_name(model, source, target)
    keys = {
        sentence: hashlib.sha256(json.dumps([name, source, target, sentence]).encode()).digest()
        for sentence in sentences
    }
    with _open_cache(cache) as database:

        def look_up(sentence: str) -> str | None:
            row = database.execute("SELECT text FROM translations WHERE key = ?", [keys[sentence]]).fetchone()
            return row[0] if row else None

        if missing := [sentence for sentence in keys if look_up(sentence) is None]:
            translator = _Translator(model, source, target)
            for batch in _with_progress(translator.batches(missing), f"{source} to {target}"):
                # Another process may have got there first.
                if batch := [sentence for sentence in batch if look_up(sentence) is None]:
                    rows = zip(map(keys.get, batch), translator(batch), strict=True)
                    with database:
                        database.executemany("INSERT OR IGNORE INTO translations VALUES (?, ?)", rows)
        return {sentence: look_up(sentence) or "" for sentence in keys}


def _model_name(model: str, source: str, target: str) -> str:
    return model.replace("{source}", source).replace("{target}", target)


@contextmanager
def _open_cache(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as database:
            with database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    path.chmod(0o600)  # Translations say what the notes say.
                    database.execute("CREATE TABLE translations (key BLOB PRIMARY KEY, text TEXT NOT NULL)")
                    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    database.execute(f"PRAGMA user_version = {_CACHE_VERSION}")
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise ValueError(f"{path} is a database, but not a translation cache. Choose another file.")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > _CACHE_VERSION:
                raise ValueError(
                    f"The translation cache {path} has format {version}, and this release reads up to "
                    f"{_CACHE_VERSION}. Upgrade spacy_clinical or choose another file."
                )
            yield database
    except (sqlite3.Error, OSError) as error:
        raise ValueError(f"Cannot use {path} as a translation cache: {error}.") from None


def _with_progress(batches: list[list[str]], task: str) -> Iterator[list[str]]:
    reported = time.monotonic()
    for number, batch in enumerate(batches, 1):
        yield batch
        if number == len(batches) or time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            print(f"Translating {task}: {number} of {len(batches)} batches done", file=sys.stderr, flush=True)
            reported = time.monotonic()


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if has_bfloat16(device.type):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else torch.float32


def _check_languages(name: str, known: Collection[str], *languages: str) -> None:
    for language in languages:
        if language not in known:
            raise ValueError(f"The model {name} has no language {language!r}. Choose from {', '.join(known)}.")


class _Translator:
    """One model, in one direction."""

    def __init__(self, model: str, source: str, target: str) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        name, device = _model_name(model, source, target), current_device()
        try:
            self._model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=_fastest_dtype(device)).to(device)
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot load the translation model {name}: {error}") from None
        # Transformers renamed it within version 5.
        self._past_name = "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        self._instruction = ""
        self._first_pieces = [self._model.generation_config.decoder_start_token_id]
        if hasattr(self._tokenizer, "src_lang"):
            languages = getattr(self._tokenizer, "lang_code_to_id", None) or self._tokenizer.get_added_vocab()
            _check_languages(name, languages, source, target)
            self._tokenizer.src_lang = source
            self._first_pieces.append(languages[target])
        elif "t5" in self._model.config.model_type:
            _check_languages(name, _LANGUAGE_NAMES, source, target)
            self._instruction = f"translate {_LANGUAGE_NAMES[source]} to {_LANGUAGE_NAMES[target]}: "
        elif name == model:
            raise ValueError(
                f"The model {name} cannot be told its languages. Put {{source}} and {{target}} in its name, "
                "so that each direction has a model."
            )

    def batches(self, sentences: list[str]) -> list[list[str]]:
        """Sentences of a like length go together, so little is padding."""
        lengths = {text: len(self._tokenizer.encode(self._instruction + text, verbose=False)) for text in sentences}
        batches: list[list[str]] = []
        for sentence in sorted(sentences, key=lengths.__getitem__):
            if not batches or (len(batches[-1]) + 1) * lengths[sentence] > _BATCH_PIECES:
                batches.append([])
            batches[-1].append(sentence)
        return batches

    @torch.inference_mode()
    def __call__(self, sentences: list[str]) -> list[str]:
        """Greedy decoding. Unlike `generate`, it drops ended sentences, so one that loops holds up no others."""
        model, tokenizer = self._model, self._tokenizer
        prompts = [self._instruction + sentence for sentence in sentences]
        inputs = tokenizer(prompts, padding=True, truncation=True, max_length=_MAX_PIECES + 1, return_tensors="pt")
        mask = inputs.attention_mask.to(model.device)
        lengths = mask.sum(1)
        limits = torch.where(lengths > _MAX_PIECES, 0, 2 * lengths + 8)
        states = model.get_encoder()(input_ids=inputs.input_ids.to(model.device), attention_mask=mask)[0]
        pieces = mask.new_tensor([self._first_pieces] * len(sentences))
        rows = torch.arange(len(sentences), device=model.device)
        is_open = torch.ones_like(rows, dtype=torch.bool)
        translations = [""] * len(sentences)
        past = None
        while is_open.any():
            output = model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=pieces if past is None else pieces[:, -1:],
                use_cache=True,
                **{self._past_name: past},
            )
            past, scores = output[self._past_name], output.logits[:, -1]
            scores[:, tokenizer.pad_token_id] = -torch.inf
            pieces = torch.cat([pieces, scores.argmax(1, keepdim=True)], 1)
            ends = is_open & (pieces[:, -1] == tokenizer.eos_token_id)
            for row, ids in zip(rows[ends].tolist(), pieces[ends, len(self._first_pieces) :].tolist(), strict=True):
                translations[row] = tokenizer.decode(ids, skip_special_tokens=True).strip()
            is_open &= ~ends & (pieces.shape[1] < limits)
            # Dropping rows copies the model's memory, so wait until it pays.
            if is_open.sum() < 0.9 * len(rows):
                kept = is_open.nonzero()[:, 0]
                past.batch_select_indices(kept)
                states, mask, pieces, rows, limits, is_open = (
                    tensor[kept] for tensor in (states, mask, pieces, rows, limits, is_open)
                )
        return translations
