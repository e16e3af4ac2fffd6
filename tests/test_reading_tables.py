"""Exports as people save them."""

import datetime
import gzip
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import TABLES, as_bytes, as_csv, as_lines, as_parquet, as_rtf, as_xlsx, read

from spacy_clinical.batch.columns import Columns, Join
from spacy_clinical.batch.errors import RunError
from spacy_clinical.batch.reading import limits
from spacy_clinical.batch.reading.inputs import read_inputs
from spacy_clinical.batch.sources import Inputs

NOTES = [("007", 'Zelda Núñez said "ouch", twice;\nshe has gout | asthma.'), ("010", "Well."), ("011", "Sore\tknee.")]
ROWS = [("id", "text"), *NOTES]
CLEAN = as_csv(ROWS, lineterminator="\n")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", TABLES)
def test_every_format_gives_the_same_notes(tmp_path, kind, pack):
    content = pack(as_bytes(TABLES[kind](ROWS)))
    assert read(tmp_path / f"notes.{kind}{'.gz' * (pack is not bytes)}", content) == NOTES
    assert read(tmp_path / "no-suffix", content) == NOTES


SAVED = {
    **{name: CLEAN.replace("\n", "\r\n").encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "old Mac": CLEAN.replace("\n", "\r"),
    **{f"delimiter {each}": as_csv(ROWS, delimiter=each) for each in ";|\t"},
    "sep": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "quoted": as_csv(ROWS, quoting=1),
    "titles": f"Notes\nReport,ward 4\nExported 1 May, by the night desk\n\n{CLEAN}",
    "blank rows": CLEAN.replace("010", '\n,\n"",""\n010') + "\n\n",
    "header": CLEAN.replace("id,text", " Note ID , NOTE_TEXT "),
    "padded": "id, text\n" + "".join(f'{name}, "{text.replace(chr(34), chr(34) * 2)}"\n' for name, text in NOTES),
    "NULs": CLEAN.replace("Well", "We\0ll").replace("010", "010" + "\0" * 40) + "\x1a",
    "trailing separators": as_csv([(*row, "", "") for row in ROWS]),
    "index": as_csv([(number or "", *row) for number, row in enumerate(ROWS)]),
    "database client": CLEAN.replace("id,text\n", "id,text\n--,----\n") + "\n(3 rows affected)\n",
    "joined": CLEAN.replace("011", "\ufeffid,text\n011"),
    "guarded ids": as_csv([ROWS[0], *((f'="{name}"', text) for name, text in NOTES)]),
    "RTF": as_csv([ROWS[0], *((name, as_rtf(text)) for name, text in NOTES)]),
    "HTML": CLEAN.replace("Well.", "<p class=a>We<b>ll</b>&#46;</p>"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_as_people_save_it(tmp_path, way):
    assert read(tmp_path / "notes.csv", SAVED[way]) == NOTES


def test_a_very_long_cell_is_whole_and_one_past_the_limit_fails_alone(tmp_path):
    long = "Seen today, well.\n" * 10_000
    found = read(tmp_path / "a.csv", as_csv([ROWS[0], ("1", long), ("2", long * 6), ("3", "Well.")]))
    assert found == [("1", long), f"a.csv, line 10003: {limits.NOTE_TOO_LONG}", ("3", "Well.")]


@pytest.mark.parametrize(
    "rest",
    [
        "102,Ito is well\n103,Yun is well\n",
        '102,"Ito is well"\n103,"Yun is well"\n',
        "Zelda, her aunt\nand more\n102,Ito is well\n103,Yun is well\n",
    ],
)
def test_an_unclosed_quote_costs_only_its_own_row(tmp_path, rest):
    first, failure, *others = read(tmp_path / "a.csv", f'id,text\n100,Well\n101,"Zelda has gout\n{rest}')
    assert [first, *others] == [("100", "Well"), ("102", "Ito is well"), ("103", "Yun is well")]
    assert failure.startswith("a.csv, line 3: a quote is not closed")


@pytest.mark.parametrize(
    "content",
    [
        'id,text\nA1,"Zelda has gout\nA2,Ito is well\nA3,Yun is 5\'10"\n',
        'text,id\n"Zelda has gout,A1\nIto is well,A2\nYun is 5\'10",A3\n',
        'id,ward,text\nA1,East,"Zelda has gout\nA2,West,Ito is well\nA3,East,Yun is 5\'10"\n',
    ],
)
def test_a_stray_quote_that_closes_an_open_one_merges_no_patients(tmp_path, content):
    failure, *notes = read(tmp_path / "a.csv", content)
    assert "line 2: a quote is not closed" in failure
    assert notes == [("A2", "Ito is well"), ("A3", "Yun is 5'10\"")]


@pytest.mark.parametrize(
    "rows",
    [
        '17,"Gout\n48213,Yun is 5"',
        '17,"Gout\n18, Yun is 5\'10"',
        '17,"Gout\n,Yun is 5\'10"',
        'Zelda Strand,"Gout\nYun,Is 5\'10"',
        '1000001,"Gout\n7734120,Zelda\nYun,MD"',
    ],
)
def test_a_cell_that_may_hold_a_row_fails_whole(tmp_path, rows):
    (failure,) = read(tmp_path / "a.csv", f"id,text\n{rows}\n")
    assert "a quote may not be closed" in failure


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("name", ["12", "N0001"])
@pytest.mark.parametrize("last", ["120,000 platelets", "10, then 12", "pain,fever", "HbA1c,7.2", "1.\tAspirin"])
def test_lines_of_a_note_that_only_resemble_rows_stay_in_it(tmp_path, delimiter, name, last):
    rows = [ROWS[0], (name, f"Platelets 120,000\nStrand,Zelda MD\n{last}")]
    for layout in (rows, [row[::-1] for row in rows]):
        assert read(tmp_path / "a.csv", as_csv(layout, delimiter=delimiter)) == rows[1:]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("title", ["", "Cardiology notes|March\n", "Report|Cardiology\nRun by|Night desk\n"])
def test_an_export_with_no_id_is_still_a_table_under_any_title(tmp_path, name, title):
    found = read(tmp_path / name, f"{title}PAT_MRN|NOTE_TEXT\n1|Gout.\n2|Well.\n")
    assert found == [(f"{name}:1", "Gout."), (f"{name}:2", "Well.")]


def test_what_databases_and_spreadsheets_do_to_cells(tmp_path):
    content = f"id,text\n1,0x{b'Gout.'.hex()}\n2,NULL\nNULL,Well.\n1.23457E+11,Well.\n"
    *notes, rounded = read(tmp_path / "a.csv", content)
    assert notes == [("1", "Gout."), ("2", ""), ("a.csv:3", "Well.")]
    assert "has rounded" in rounded
    assert "fixed-width" in read(tmp_path / "a.rpt", "id   note_text\n---- -----\n1    Gout.\n")[0]
    rows = [["id", "text"], [1, "=== Note ==="], [2, "#NAME?"], ["Printed for Zelda Strand"]]
    for failure, cause in zip(read(tmp_path / "a.xlsx", as_xlsx(rows)), ("formula", "error", "footer"), strict=True):
        assert cause in failure


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "record",
    [
        {"results": [{"comment": "A sample that was drawn and then lost."}], "id": 7.0, "note_text": "Gout."},
        {"id": 7, "note": "Gout.", "addenda": [{"note": "Signed."}], "weight": float("nan")},
        {"about": "an export of all the notes of one study", "letters": [{"id": 7, "text": "Gout."}]},
    ],
)
def test_a_record_is_told_from_a_wrapper(tmp_path, record, indent):
    assert read(tmp_path / "a.json", json.dumps(record, indent=indent)) == [(7, "Gout.")]


def test_the_lines_of_an_unquoted_note_never_become_ids(tmp_path):
    found = read(tmp_path / "a.csv", "id,text\n1,Seen with\nZelda,her aunt\nand Ito\n2,Well, thanks\n3,Well\n")
    assert [each for each in found if isinstance(each, tuple)] == [("1", "Seen with"), ("3", "Well")]
    assert [each[:13] for each in found[1:4]] == [f"a.csv, line {number}" for number in (3, 4, 5)]


def test_an_export_that_quotes_nothing_may_start_a_cell_with_a_quotation(tmp_path):
    assert read(tmp_path / "a.tsv", 'id\ttext\n1\t"Fine" she said\n2\tWell\n') == [
        ("1", '"Fine" she said'),
        ("2", "Well"),
    ]


WORDS = st.lists(st.sampled_from(["gout", "Zelda", '"', ", ", ";", "\n", " ", "5'10\"", "ñ"]), min_size=1).map("".join)


@given(st.lists(WORDS, min_size=1, max_size=5), st.sampled_from(",;|\t"), st.sampled_from([0, 1]))
def test_any_sound_csv_is_read_exactly(tmp_path_factory, texts, delimiter, quoting):
    notes = [(f"{number:03}", text) for number, text in enumerate(texts)]
    content = as_csv([ROWS[0], *notes], delimiter=delimiter, quoting=quoting)
    assert read(tmp_path_factory.getbasetemp() / "sound.csv", content) == notes


@given(st.lists(st.sampled_from(["", '"', '""', ",", "\n", '",']), min_size=8, max_size=8))
def test_no_damage_to_quotes_puts_two_patients_in_one_note(tmp_path_factory, marks):
    rows = "".join(f"n{n}0,{marks[2 * n]}patient{n} is well{marks[2 * n + 1]}\n" for n in range(4))
    found = read(tmp_path_factory.getbasetemp() / "broken.csv", f"id,text\n{rows}")
    assert all(each[1].count("patient") <= 1 and "patient" not in each[0] for each in found if isinstance(each, tuple))
    assert len(found) >= 4 or any("were left out" in each for each in found)


PROSE = "Zelda was seen today for her gout."


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        ([("mrn", "SOAP"), ("12", PROSE)], {}, [("a.csv:1", PROSE)]),
        ([("ROW_ID", "note_id", "Note", "TEXT"), ("1", "n1", "x", "Well.")], {}, [("n1", "Well.")]),
        ([("key", "kind", "SOAP"), ("k1", "Note", PROSE)], {"id": "KEY"}, [("k1", PROSE)]),
        ([("hpi", "plan"), (PROSE, "Rest.")], {"text": " Plan"}, [("a.csv:1", "Rest.")]),
        ([("id", "text"), ("", ""), ("2", "")], {}, [("2", "")]),
    ],
)
def test_the_columns_are_found_or_chosen(tmp_path, rows, columns, expected):
    assert read(tmp_path / "a.csv", as_csv(rows), **columns) == expected


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([("id", "hpi", "plan"), ("1", PROSE, PROSE)], {}, "--text-column. Its columns are: id, hpi, plan"),
        ([("id", "text"), ("1", PROSE)], {"text": "body"}, 'no column "body". Its columns are: id, text'),
        ([("id", "text"), ("1", PROSE)], {"known": ["name"]}, 'no column "name"'),
        ([("1", PROSE), ("2", PROSE)], {}, "no header row"),
        ([("p1", "Zelda has gout"), ("p2", "Zelda is well")], {}, "no header row"),
        ([("Zelda Strand", "Visit", "Stable"), ("Yun Ito", "Visit", "Stable")], {}, "no header row"),
        ([("id", "text", "Text"), ("1", PROSE, PROSE)], {}, '"text" is the name of several columns'),
        ([("id", "note"), ("1", PROSE)], {"keep": ["NOTE"]}, "can neither be kept nor be the id"),
    ],
)
def test_what_is_not_clear_is_asked_and_no_note_is_quoted(tmp_path, rows, columns, message):
    (failure,) = read(tmp_path / "a.csv", as_csv(rows), **columns)
    assert message in failure
    assert "Zelda" not in failure


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    def pad(sheet):
        sheet["A4"].number_format = "000"

    first = [["Ward notes"], [], ["ID", "Text", "Seen"], [7, "Gout._x000D_\nWell.", datetime.date(2026, 3, 4)]]
    first += [[], [8.0, "Well.", None], [9, "a" * 32_767]]
    content = as_xlsx(first, [], [["Text", "Seen"], ["Asthma.", "2026-01-02"]], change=pad)
    *found, cut, last = read(tmp_path / "a.xlsx", content)
    assert [*found, last] == [("007", "Gout.\nWell."), ("8", "Well."), ("a.xlsx:3:1", "Asthma.")]
    assert cut.startswith('a.xlsx, sheet 1, row 7: its "Text" is cut off')
    note = next(read_inputs(Inputs([tmp_path / "a.xlsx"]), Columns(date="seen")))
    assert note.context == {"date": "2026-03-04"}


def test_parquets_own_types(tmp_path):
    rows = [("id", "text", "seen"), (7.0, b"Gout.", datetime.datetime(2026, 3, 4, 9)), (None, None, None)]
    (tmp_path / "a.parquet").write_bytes(as_parquet(rows))
    notes = list(read_inputs(Inputs([tmp_path / "a.parquet"]), Columns(keep=["seen"])))
    assert [(note.id, note.text, note.kept["seen"]) for note in notes] == [
        (7, "Gout.", "2026-03-04T09:00:00"),
        ("a.parquet:2", "", None),
    ]


def test_a_repeated_id_is_an_error(tmp_path):
    first, failure = read(tmp_path / "a.jsonl", as_lines([{"id": 1, "text": "Gout."}, {"id": "1", "text": "Well."}]))
    assert first == (1, "Gout.")
    assert "line 2: an earlier note has the same id" in failure


def test_split_notes_are_joined_in_the_order_of_their_lines(tmp_path):
    whole = "x" * 247 + " Zelda has gout."
    rows = [("a1", 10, "three"), ("b1", 1, whole[:250]), ("a1", 1, "one "), ("b1", 2, whole[250:]), ("a1", 2, "two")]
    rows += [("c1", 1, r"{\rtf1 Zel"), ("c1", 2, "da}")]
    content = as_csv([("id", "line", "text"), *rows])
    assert read(tmp_path / "a.csv", content, line="line") == [("a1", "one two\nthree"), ("b1", whole), ("c1", "Zelda")]
    assert read(tmp_path / "a.csv", line="line", join=Join.NOTHING)[0] == ("a1", "one twothree")


@pytest.mark.parametrize(
    ("second", "message"),
    [("a1,1,p1", "the same line number"), ("a1,x,p1", "could not be read"), ("a1,2,p2", "different patients")],
)
def test_a_note_with_a_bad_row_is_left_out_whole(tmp_path, second, message):
    content = f"id,line,mrn,text\na1,1,p1,one\n{second},two\nb1,1,p3,other\n"
    *_, failure, other = found = read(tmp_path / "a.csv", content, line="line", patient="mrn")
    assert message in failure
    assert [each for each in found if isinstance(each, tuple)] == [other] == [("b1", "other")]


def test_rows_that_are_too_far_apart_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_CHARACTERS", 1000)
    rows = [(f"n{number}", line, "text") for line in (1, 2) for number in range(20)]
    with pytest.raises(RunError, match="Sort the export"):
        read(tmp_path / "a.csv", as_csv([("id", "line", "text"), *rows]), line="line")
    assert len(read(tmp_path / "a.csv", as_csv([("id", "line", "text"), *sorted(rows)]), line="line")) == 20


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "bundle.json"])
def test_a_cut_gzip_gives_whole_notes_and_then_a_failure(tmp_path, kind):
    notes = [(f"n{number}", f"Note {number**5} of many.") for number in range(6000)]
    packed = gzip.compress(TABLES[kind]([ROWS[0], *notes]).encode(), 1)
    *found, failure = read(tmp_path / f"a.{kind}.gz", packed[: len(packed) * 3 // 4])
    assert found == notes[: len(found)] != []
    assert "cut short" in failure


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_deep_nesting_is_refused(tmp_path, name):
    deep = '{"text": "[[[", "x": ' + "[" * 300 + "]" * 300 + "}"
    assert limits.TOO_DEEP in read(tmp_path / name, deep)[0]
    assert read(tmp_path / name, json.dumps({"id": 1, "text": "[" * 300})) == [(1, "[" * 300)]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 3_000_000)
    first, failure, *rest = read(tmp_path / f"a.{kind}", TABLES[kind]([*ROWS[:2], ("008", "a" * 7_000_000), ROWS[2]]))
    assert limits.RECORD_TOO_LONG in failure
    assert [first, *rest] == NOTES[: 1 if kind == "json" else 2]


def test_a_gzip_bomb_is_refused(tmp_path):
    packed = gzip.compress(b"a" * 20_000_000) * 50
    assert "expands more than" in read(tmp_path / "a.pdf.gz", gzip.compress(b"%PDF-1.7") + packed)[0]


@pytest.mark.parametrize(("kind", "module"), [("xlsx", "openpyxl"), ("parquet", "pyarrow.parquet")])
def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch, kind, module):
    content = TABLES[kind](ROWS)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'en_clinical_icd_deid[{kind}]'" in read(tmp_path / f"a.{kind}", content)[0]
