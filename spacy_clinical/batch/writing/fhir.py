"""Codes as FHIR R4 Conditions, provisional until a coder has seen them."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from ...icd.codes import is_procedure
from .formats import printable, quote_of

_SYSTEMS = {"ICD-10-CM": "http://hl7.org/fhir/sid/icd-10-cm", "ICD-9-CM": "http://hl7.org/fhir/sid/icd-9-cm"}
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")


def _reference(kind: str, name: object) -> dict[str, Any]:
    """An id that FHIR would not take as one goes as an identifier."""
    if _ID.fullmatch(name := str(name)):
        return {"reference": f"{kind}/{name}"}
    return {"type": kind, "identifier": {"value": printable(name).strip() or "?"}}


def _concept(system: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": f"{_TERMINOLOGY}/{system}", "code": code}]}


def _filled(element: dict[str, Any]) -> dict[str, Any]:
    """FHIR allows no empty value."""
    return {name: value for name, value in element.items() if value}


def _condition(code: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    result = entry["result"]
    coding = {"system": _SYSTEMS.get(code["system"]), "version": code["edition"], "code": code["code"]}
    quotes = (" ".join(printable(quote_of(each, result)).split()) for each in code["evidence"])
    evidence = {
        "code": [{"text": quote} for quote in dict.fromkeys(quotes) if quote],
        "detail": [_reference("DocumentReference", result["id"])],
    }
    flags = f" Check: {', '.join(code['flags'])}." * bool(code["flags"])
    return {
        "resourceType": "Condition",
        # The same again for a second run, so that loading both makes no duplicates.
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps([entry["patient"], str(result["id"]), code["code"]]))),
        "verificationStatus": _concept("condition-ver-status", "provisional"),
        "category": [_concept("condition-category", "encounter-diagnosis")],
        "code": {"coding": [_filled(coding | {"display": code["description"]})]},
        "subject": entry["subject"] or _reference("Patient", entry["patient"]),
        "evidence": [_filled(evidence)],
        "note": [{"text": f"Suggested by a model, with a score of {code['score']:.2f}.{flags}"}],
    }


def fhir_lines(entries: Iterable[dict[str, Any]], *, as_bundle: bool) -> Iterator[str]:
    codes = ((code, entry) for entry in entries for code in entry["result"]["codes"])
    conditions = (_condition(code, entry) for code, entry in codes if not is_procedure(code["code"]))
    if not as_bundle:
        yield from (json.dumps(condition) + "\n" for condition in conditions)
        return
    yield '{"resourceType": "Bundle", "type": "collection"'
    number = 0
    for number, condition in enumerate(conditions, start=1):
        entry = {"fullUrl": f"urn:uuid:{condition['id']}", "resource": condition}
        yield (', "entry": [\n' if number == 1 else ",\n") + json.dumps(entry)
    yield "\n]}\n" if number else "}\n"
