"""An experiment's plan: one config, and rows that each change some of its values."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import srsly
from spacy.util import dot_to_object, load_config, set_dot_to_object
from thinc.api import Config


def _digest_of_files(place: str | None) -> str:
    paths = [Path(place), *sorted(Path(place).rglob("*"))] if place else []
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    config: Config
    against: str | None  # the row that it is tested against
    members: tuple[str, ...]  # the rows that it joins, if it is an ensemble

    @property
    def component(self) -> str:
        return self.config["nlp"]["pipeline"][0]

    @property
    def model(self) -> dict[str, Any]:
        return self.config["components"][self.component]["model"]

    def digest(self, corpus_digest: str) -> str:
        """Differs whenever the row's result may, so a result is never reused for other settings or notes."""
        config = self.config.copy()
        # What a file holds can change a result. Where it lies cannot.
        paths = config["paths"]
        paths.update({name: _digest_of_files(paths.get(name)) for name in ("terminology", "phrasings")})
        paths.update(corpus="", cache="")
        settings = config.interpolate()
        # Other sections count only through the values that these take from them.
        used = ("nlp", "components", "corpora", "initialize", "training", "early_stopping")
        described = json.dumps([corpus_digest, [settings[section] for section in used]], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Plan:
    rows: dict[str, Row]
    changes: dict[str, tuple[Any, Any]]  # the user's settings that differ from the config's: its value, and theirs

    def overriding(self, key: str) -> list[str]:
        """The rows in which a value of their own hides the user's."""
        return [
            name for name, row in self.rows.items() if not row.members and _get(row.config, key) != self.changes[key][1]
        ]

    def choose(self, names: str) -> list[Row]:
        """names: separated by commas, or "all". An ensemble brings its members."""
        wanted = set(self.rows) if names == "all" else {name.strip() for name in names.split(",")}
        if unknown := sorted(wanted - self.rows.keys()):
            raise ValueError(f"Unknown rows: {', '.join(unknown)}. Choose from: all, {', '.join(self.rows)}.")
        wanted.update(*(self.rows[name].members for name in wanted))
        return [row for name, row in self.rows.items() if name in wanted]


def _get(config: Config, key: str) -> Any:
    try:
        return dot_to_object(config, key)
    except KeyError:
        return None


def _parse_value(text: str, default: Any) -> Any:
    """Quotes would not survive the shell and the project file, so the default shows what is meant."""
    if isinstance(default, list):
        return text.split(",")
    try:
        return json.loads(text)
    except ValueError:
        return text


def _read_settings(settings: str, config: Config, path: Path) -> dict[str, tuple[Any, Any]]:
    changes = {}
    for setting in settings.split():
        key, equals, text = setting.partition("=")
        try:
            default = dot_to_object(config, key)
        except KeyError:
            raise ValueError(f"{path} has no setting {key!r}.") from None
        if key == "paths.corpus":
            raise ValueError("The corpus has a variable of its own, and is not a setting.")
        if not equals:
            raise ValueError(f"The setting {key!r} needs a value, as in training.max_epochs=5.")
        if (value := _parse_value(text, default)) != default:
            changes[key] = (default, value)
    return changes


def _with(config: Config, values: Mapping[str, Any]) -> Config:
    changed = config.copy()
    for key, value in values.items():
        set_dot_to_object(changed, key, deepcopy(value))
    return changed


def read_plan(path: Path, settings: str, given: Mapping[str, Any]) -> Plan:
    """settings: the user's, as "key=value key=value". given: what the corpus decides. A row's own values win."""
    plan = srsly.read_yaml(path)
    config_path = path.with_name(plan["config"])
    config = _with(load_config(config_path), given)
    changes = _read_settings(settings, config, config_path)
    config = _with(config, {key: value for key, (_, value) in changes.items()})
    model = f"components.{config['nlp']['pipeline'][0]}.model"

    rows: dict[str, Row] = {}
    for name, row in plan["rows"].items():
        values = {**row.get("set", {}), **{f"{model}.{key}": value for key, value in row.get("model", {}).items()}}
        if members := tuple(row.get("ensemble", ())):
            first, second = (rows[member].model for member in members)
            values[model] = {"@architectures": "spacy_clinical.TaggerEnsemble.v1", "first": first, "second": second}
        rows[name] = Row(name, row["title"], _with(config, values), row.get("against"), members)
    return Plan(rows, changes)
