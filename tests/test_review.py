"""The review's server and its file, through real requests. Every patient is fictional."""

import json
import os
import resource
import signal
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
import spacy
from conftest import records
from hypothesis import given
from hypothesis import strategies as st
from reviewing import reviewing, write_corrections
from sample_files import as_csv, as_lines

import spacy_clinical
from spacy_clinical.batch.errors import RunError
from spacy_clinical.batch.note import Note
from spacy_clinical.corpora.corrections import ReviewedNote, read_corrections
from spacy_clinical.deid.redactor import Redactor
from spacy_clinical.review.choosing import draw
from spacy_clinical.review.redaction import redact
from spacy_clinical.text.spans import coverage

pytestmark = pytest.mark.usefixtures("cli")
CORRECTIONS = Path("corrections.jsonl")
QUINN = {"event": "mark", "spans": [{"start": 10, "end": 15, "label": "DOCTOR"}]}


def test_only_the_page_itself_is_served(ruled):
    with reviewing(["Zelda saw Quinn."], ruled, only="identifiers") as ask:
        (host, _), token, change = ask.server.hosts, ask.server.token, json.dumps(QUINN)
        assert ask.server.socket.getsockname()[0] == "127.0.0.1"
        refused = [
            *(ask.send(path) for path in ("/", "/notes/0", f"/{token[:-1]}/notes/0", f"/{token}x/main.js", "/%C3%A9/")),
            ask.send(f"/{token}/notes/0", Host=f"rebound.example:{host.split(':')[1]}"),
            ask.send(f"/{token}/notes/0", Origin="https://elsewhere.example"),
            *(ask.send(f"/{token}/notes/0", change, Origin=each) for each in ("null", "http://127.0.0.1:1")),
            ask.send(f"/{token}/notes/0", change),
        ]
        assert {response.status for response in refused} == {403}
        assert not any(secret in response.content for response in refused for secret in ("Zelda", token))
        assert {ask.send(f"/{token}/{path}").status for path in ("../desk.py", "notes/1", "notes/-1")} == {404}
        too_long = {"Origin": f"http://{host}", "Content-Length": "1000001"}
        assert ask.send(f"/{token}/notes/0", "", **too_long).status == 413
        page = ask.send(f"/{token}/")
        assert page.getheader("Cache-Control") == "no-store"
        assert page.getheader("Content-Security-Policy").startswith("default-src 'none'")
        link = ask.server.link_for_one_use().removeprefix(f"http://{host}")
        assert (ask.send(link).getheader("Location"), ask.send(link).status) == (f"/{token}/", 403)
    assert not read_corrections(CORRECTIONS).notes


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"event": "mark", "spans": [{"start": 10, "end": 99, "label": "DOCTOR"}]}, "outside its note"),
        ({"event": "mark", "spans": [{"start": 1.5, "end": 4, "label": "DOCTOR"}]}, "outside its note"),
        ({"event": "mark", "spans": [{"start": 0, "end": 4, "label": "two words"}]}, "one word"),
        ({"event": "mark", "spans": 3}, "wrong type"),
        ({"event": "open"}, "unknown"),
        ({"event": "undo"}, "nothing to undo"),
        ({"event": "accept", "codes": []}, "identifiers alone"),
    ],
)
def test_a_bad_change_is_refused_and_not_stored(ruled, change, cause):
    with reviewing(["Zelda saw Quinn."], ruled, only="identifiers") as ask:
        assert cause in ask("notes/0", **change)
    assert [event["event"] for event in records(CORRECTIONS.read_text())] == ["start"]


def test_a_change_is_on_disk_at_once_and_a_restart_goes_on(ruled):
    texts = ["Zelda is well.", "Zelda saw Quinn.", "Nobody came."]
    with reviewing(texts, ruled, only="identifiers", reviewer="first") as ask:
        assert ask("notes/0", event="done")["following"] == 1
        assert ask("notes/1", **QUINN)["redacted"] == "[PATIENT] saw [DOCTOR]."
        last = records(CORRECTIONS.read_text())[-1]
        assert abs(datetime.now(UTC) - datetime.fromisoformat(last.pop("time"))).days == 0
        assert last == {"format_version": 1, "reviewer": "first", "id": "n1", **QUINN}
        assert CORRECTIONS.stat().st_mode & 0o777 == 0o600
        with pytest.raises(RunError, match="another review"), reviewing(texts, ruled):
            pass
    # A crash in the middle of a line, and then a copy that others can read.
    CORRECTIONS.write_text(CORRECTIONS.read_text() + '{"format_version": 1, "event": "do')
    CORRECTIONS.chmod(0o644)
    with reviewing(texts, ruled, only="identifiers") as ask:
        overview = ask("overview")
        assert (overview["statuses"], overview["first"]) == (["done", "started", "new"], 1)
        assert ask("notes/1", event="undo")["redacted"] == "[PATIENT] saw Quinn."
    assert len(records(CORRECTIONS.read_text())) == 7
    assert {file.stat().st_mode & 0o077 for file in Path().glob("*corrections*")} == {0}
    with (
        pytest.raises(RunError, match=r"notes.jsonl, line 1: the corrections hold another text"),
        reviewing(["Another note."], ruled, only="identifiers"),
    ):
        pass


def test_a_full_disk_loses_nothing_and_is_not_called_saved(ruled):
    with reviewing(["Zelda saw Quinn."], ruled, only="identifiers") as ask:
        before, limits = CORRECTIONS.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50, limits[1]))
        try:
            refusal = ask("notes/0", **QUINN)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
        assert "cannot be written" in refusal
        assert (CORRECTIONS.read_bytes(), ask("notes/0")["status"]) == (before, "new")
        assert ask("notes/0", **QUINN)["status"] == "started"


def test_codes_are_judged_searched_and_explained():
    text = "The weather was fine.\nAssessment: hypertension. CKD stage 4. Gout of the left foot."
    with reviewing(["The wound is dry.", text, "Seen by kit at moss, ref ab. Possibly some reflux."]) as ask:
        assert ask("overview")["order"][-1] == 0, "the plainest note comes last"
        note = ask("notes/1")
        codes = [code["code"] for code in note["codes"]]
        assert "I12.9" in codes, "the rules join this one, so it has no row of its own"
        for code in codes:
            sentences, words = (note["attention"][code][kind] for kind in ("sentences", "words"))
            assert all(start > text.index("\n") for start, *_ in sentences)
            assert all(any(first <= start and end <= last for first, last, _ in sentences) for start, end, _ in words)
            assert max(weight for *_, weight in words) == 1
        for query, code in {
            "heart attack": "I21.9",
            "e119": "E11.9",
            "HTN": "I10",
            "tennis elb right": "M77.11",
        }.items():
            assert ask("notes/1/search", query=query)[0]["code"] == code
        assert ask("notes/1/search", query="<(*") == []
        assert "no billable code" in ask("notes/1", event="add", code="E11")
        ask("notes/1", event="add", code="E11.9")
        assert "each code first" in ask("notes/1", event="done")
        ask("notes/1", event="accept", codes=codes)
        ask("notes/1", event="reject", codes=["I12.9"])
        ask("notes/1", event="done")
        ask("notes/2", event="done")
    notes = read_corrections(CORRECTIONS).notes
    assert {code["code"] for code in notes["n1"].state.accepted} == {*codes, "E11.9"} - {"I12.9"}
    assert (notes["n1"].state.checked, notes["n2"].state.checked) == ({"identifiers", "codes"}, {"identifiers"})


def test_a_coder_follows_a_privacy_officer_and_cannot_undo_their_work(cli):
    texts = ["Mr Ito saw Quinn.\nAssessment: gout."]
    with reviewing(texts, only="identifiers") as ask:
        ask("notes/0", event="done")
        ask("notes/0", event="mark", spans=[{"start": 7, "end": 10, "label": "DOCTOR"}])
    with reviewing(texts, only="codes") as ask:
        note = ask("notes/0")
        assert ([code["code"] for code in note["codes"]], note["status"], note["can_undo"]) == (["M10.9"], "new", False)
        assert "codes alone" in ask("notes/0", event="undo")
        assert "each code first" in ask("notes/0", event="done")
        ask("notes/0", event="accept", codes=["M10.9"])
        assert ask("notes/0", event="done")["status"] == "done"
    (result,) = records(cli("export").stdout)
    assert ("saw" in result["text"], result["codes"][0]["code"]) == (False, "M10.9")


def test_a_patient_column_that_was_only_guessed_loses_no_note(ruled):
    fields = [{"patient_id": 7}, {}, {"patient": {"id": 8}}]
    Path("in.jsonl").write_text(as_lines({"text": f"Note {at}."} | each for at, each in enumerate(fields)))
    with reviewing("in.jsonl", ruled) as ask:
        assert [ask(f"notes/{key}", event="done")["status"] for key in range(3)] == ["done"] * 3
    assert [note.patient for note in read_corrections(CORRECTIONS).notes.values()] == ["7", None, None]


def test_an_id_that_an_export_replaces_leaves_the_text_too(cli):
    write_corrections(CORRECTIONS, {"12500": ("Ref 12500, of pt4471. 125000 units.", "PT4471", [])})
    assert records(cli("export", "--ids", "random").stdout)[0]["text"] == "Ref [IDNUM], of [IDNUM]. 125000 units."


def test_ten_thousand_notes_are_ranked_once(ruled, monkeypatch):
    monkeypatch.setattr("spacy_clinical.review.session._SECONDS_OF_RANKING_FIRST", 0)
    texts = [f"Zelda came {number} times." for number in range(10_000)]
    with reviewing(texts, ruled, only="identifiers") as ask:
        assert ask("notes/9999", event="done")["redacted"] == "[PATIENT] came 9999 times."
        assert sorted(ask("queue")["order"]) == list(range(10_000))
    ranked = Path(".corrections.jsonl.ranks").read_text()
    assert "Zelda" not in ranked
    with reviewing(texts, ruled, only="identifiers") as ask:
        assert ask("overview")["statuses"].count("done") == 1
    again = Path(".corrections.jsonl.ranks").read_text().split()[::2]
    assert len(set(again)) == len(again) >= len(ranked.split()) / 2 > 0


def test_a_sample_is_uniform_seeded_and_extended_by_a_larger_one():
    notes = [Note(number, "", "") for number in range(20)]
    small, large = (draw(notes, size, 7, bool) for size in (5, 12))
    assert small == large[:5] == draw(notes[::-1], 5, 7, bool) != draw(notes, 5, 8, bool)
    counts = Counter(note.id for seed in range(2000) for note in draw(notes, 5, seed, bool))
    assert len(counts) == 20
    assert all(430 < count < 570 for count in counts.values())


def test_an_audit_sees_what_the_run_did(cli, ruled):
    rows = [("note_id", "pid", "story"), *((f"v{n}", f"p{n % 9}", f"Zelda was seen {n} times.") for n in range(40))]
    Path("notes.csv").write_text(as_csv(rows))
    flags = ["--model", ruled, "--text-column", "story", "--patient-column", "pid", "--policy", "numbered"]
    assert cli("redact", "notes.csv", "-o", "kept.jsonl", *flags).exit_code == 0
    assert cli("redact", "notes.csv", "-o", "hidden.jsonl", "--ids", "random", *flags).exit_code == 0
    results = {result["id"]: result["text"] for result in records(Path("kept.jsonl").read_text())}
    for notes, settings in (("kept.jsonl", {}), ("notes.csv", {"run": Path("hidden.jsonl")})):
        with reviewing(notes, ruled, sample=6, **settings) as ask:
            overview = ask("overview")
            assert (overview["order"], overview["tasks"]) == (list(range(6)), ["identifiers"])
            assert [ask(f"notes/{key}")["redacted"] for key in range(6)] == [results[id] for id in overview["ids"]]
    first, second = read_corrections(CORRECTIONS).starts
    assert (first["sample"], first["notes"]) == (second["sample"], 40)

    def refusal(*arguments):
        outcome = cli("review", *arguments, "--sample", "6")
        assert outcome.exit_code == 2
        return outcome.stderr

    assert "needs the notes before redaction" in refusal("hidden.jsonl", "--model", ruled)
    assert "another --policy" in refusal("kept.jsonl", "--model", ruled, "--policy", "mask")
    assert "not the output of a finished run" in refusal("notes.csv", "--run", "notes.csv")
    with reviewing("kept.jsonl", ruled, sample=6) as ask:
        ask("notes/0", event="done")
    assert "another pipeline or other settings" in refusal("notes.csv", "--text-column", "story", "--model", ruled)
    Path("notes.csv").write_text(as_csv(rows[:-1]))
    assert "they have changed" in refusal("kept.jsonl", "--model", ruled)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("notes.jsonl -o notes.jsonl", "inside the input"),
        (". -o corrections.jsonl", "inside the input"),
        ("notes.jsonl -o other.txt", "not a file of corrections"),
        ("old.jsonl", "name the notes, then -o old.jsonl"),
    ],
)
def test_a_review_overwrites_nothing(cli, arguments, cause):
    Path("notes.jsonl").write_text(as_lines([{"text": "Zelda"}]))
    Path("other.txt").write_text("Mine.")
    write_corrections("old.jsonl", {})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli("review", *arguments.split())
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        "export -o notes.jsonl",
        "export -o audit.json --format jsonl",
        "redact notes.jsonl -o corrections.jsonl",
        "redact notes.jsonl --details corrections.jsonl",
        "evaluate corrections.jsonl -o audit.json",
    ],
)
def test_no_output_replaces_corrections_or_the_notes_behind_them(cli, ruled, command):
    with reviewing(["Zelda came."], ruled) as client:
        client("notes/0", event="done")
    write_corrections("audit.json", {})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli(*command.split())
    assert (outcome.exit_code, "never overwritten" in outcome.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_span_with_two_labels_is_not_kept_for_one_of_them(cli):
    nlp = spacy.blank("en")
    found = [("STATE", "West Virginia"), ("PATIENT", "Virginia"), ("STATE", "Ohio")]
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "phi"})
    ruler.add_patterns([{"label": label, "pattern": words} for label, words in found])
    nlp.add_pipe("redactor", config={"policy": "safe-harbor"})
    nlp.to_disk("mixed")
    with reviewing([text := "West Virginia left Ohio."], "mixed") as client:
        shown = client("notes/0", event="done")["redacted"]
    assert shown == records(cli("export").stdout)[0]["text"] == nlp(text)._.redacted == "[STATE] left Ohio."


def test_corrections_that_hold_other_notes_are_warned_of(ruled, capsys):
    write_corrections(CORRECTIONS, {"n0": ("Zelda came.", None, []), "n1": ("Ida came.", None, [])})
    for texts, is_mixed in ((["Zelda came.", "Ida came."], False), (["Zelda came."], True)):
        with reviewing(texts, ruled):
            assert ("also holds other notes than these (1)" in capsys.readouterr().err) == is_mixed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace('"end": 5', '"end": 500'), "line 3: a span is empty or outside"),
        (lambda text: text.replace('"text"', '"txt"'), "line 2: a field is missing"),
        (lambda text: text.replace("came", '"came'), "line 2: it is not JSON"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "line 1: a later release"),
        (lambda text: text.replace('"notes": 1', '"notes": null'), "line 1: a field is missing or of the wrong type"),
        (lambda text: text * 2, "line 6: it opens a note a second time"),
    ],
)
def test_damaged_corrections_are_named_without_their_text(cli, damage, cause):
    write_corrections(CORRECTIONS, {"a": ("Zelda came.", None, ["Zelda"])})
    CORRECTIONS.write_text(damage(CORRECTIONS.read_text()))
    outcome = cli("export")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert f"corrections.jsonl, {cause}" in outcome.stderr
    assert "Zelda" not in outcome.stderr


def test_only_finished_notes_are_exported_and_ids_follow_the_policy(cli):
    notes = {"../x/1": ("Zelda\fcame.", "p1", ["Zelda"]), "..\\x\\1": ("Ida", "p1", ["Ida"]), "b": ("Quinn", "p2", [])}
    write_corrections(CORRECTIONS, notes, undone=["b"])
    outcome = cli("export")
    assert [result["text"] for result in records(outcome.stdout)] == ["[PATIENT]\fcame.", "[PATIENT]"]
    assert "not marked as done: 1" in outcome.stderr
    assert cli("export", "-o", "safe.csv", "--policy", "safe-harbor").exit_code == 0
    assert "../x" not in Path("safe.csv").read_text()
    assert [each["original_id"] for each in records(Path("safe.csv.crosswalk.jsonl").read_text())] == [*notes][:2]
    assert "became spaces in 1" in cli("export", "--format", "i2b2", "-o", "xml").stderr
    assert (len(os.listdir("xml")), Path("xml").stat().st_mode & 0o077) == (2, 0)
    assert "is in use" in cli("export", "--format", "brat", "-o", "xml").stderr
    assert "is not redacted" in cli("export", "--format", "brat", "-o", "new", "--policy", "mask").stderr
    assert "never overwritten" in cli("export", "-o", "corrections.jsonl").stderr


EDITS = st.tuples(st.sampled_from(["mark", "unmark", "undo"]), st.integers(0, 29), st.integers(1, 12))


@given(st.text("ab 𝒜é\n<", min_size=30, max_size=30), st.lists(EDITS, max_size=8))
def test_an_edit_changes_its_own_words_and_no_others(text, edits):
    note = ReviewedNote({"id": 1, "text": text, "patient": None, "context": {}, "spans": [], "codes": None})
    history = [[False] * len(text)]
    for event, start, length in edits:
        end = min(len(text), start + length)
        if event != "undo":
            history.append([*history[-1][:start], *[event == "mark"] * (end - start), *history[-1][end:]])
        elif len(history) > 1:
            history.pop()
        else:
            continue
        note.apply({"event": event, "spans": [{"start": start, "end": end, "label": "PATIENT"}]})
    covered, words = coverage(note.state.spans, len(text)), [at for at, each in enumerate(text) if each.isalnum()]
    assert [covered[at] for at in words] == [history[-1][at] for at in words]
    masked = redact(note, Redactor(policy="mask"), "mask")._.redacted
    assert [masked[at] != text[at] for at in words] == [history[-1][at] for at in words]


def test_a_doc_is_drawn_with_its_text_as_text(nlp):
    doc = nlp("<script>x</script> Mr. Ito paid $5 and $6, and has gout.")
    drawing = spacy_clinical.draw(doc)
    assert drawing._repr_html_() == drawing
    assert all(part in drawing for part in ("&lt;script&gt;", ">Ito<", "[PATIENT]", "M10.9"))
    assert "<script" not in drawing
    assert "Ito" not in spacy_clinical.draw(doc, original=False) + repr(drawing)
    with pytest.raises(ValueError, match="no redacted text"):
        spacy_clinical.draw(nlp.make_doc("Ito"), original=False)
    with pytest.raises(TypeError, match="takes one Doc"):
        spacy_clinical.draw([doc])
