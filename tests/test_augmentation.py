"""Every note here is fictional."""

import random
import sqlite3
import string
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from spacy.util import registry
from tiny_translators import SENTENCES

from spacy_clinical.corpora.coded import CodedNote
from spacy_clinical.training import translation
from spacy_clinical.training.back_translation import make_back_translator
from spacy_clinical.training.mixing import make_note_mixer
from spacy_clinical.training.translation import translate

COUGH = "The man has a bad cough."
NOTE = CodedNote("a", COUGH, ("R05.9",))


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache/translations.sqlite"


@pytest.fixture
def phrasebook(monkeypatch):
    """Stands in for a model: (source, target, sentence) -> translation. Other sentences come back unchanged."""
    entries = {}

    class Translator:
        def __init__(self, model, *languages):
            self.languages = languages

        def batches(self, sentences):
            return [[sentence] for sentence in sentences]

        def __call__(self, sentences):
            entry = entries.get((*self.languages, sentences[0]), sentences[0])
            return [entry() if callable(entry) else entry]

    monkeypatch.setattr(translation, "_Translator", Translator)
    return entries


def paraphrase(text, cache, pivots=("de",), model="phrasebook"):
    notes = make_back_translator(model=model, pivots=pivots, cache=cache)([NOTE._replace(text=text)], random.Random(0))
    return next(note.text for note in notes if note.id == "a+translated")


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(("model", "source", "target"), [("m2m", "pt", "fr"), ("opus-{source}-{target}", "en", "de")])
def test_batches_give_what_transformers_generates_one_by_one(tiny_models, cache, monkeypatch, model, source, target):
    monkeypatch.setattr(translation, "_fastest_dtype", lambda device: torch.float32)
    folder = tiny_models / model.format(source=source, target=target)
    reference = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **({"src_lang": source} if model == "m2m" else {}))
    forced = {"forced_bos_token_id": tokenizer.get_lang_id(target)} if model == "m2m" else {}
    expected = {}
    for sentence in SENTENCES:
        inputs = tokenizer(sentence, return_tensors="pt")
        limit = 2 * inputs.input_ids.shape[1] + 8
        ids = reference.generate(**inputs, max_length=limit, bad_words_ids=[[1]], **forced)[0, 1 + len(forced) :]
        expected[sentence] = tokenizer.decode(ids, skip_special_tokens=True).strip() if ids[-1] == 2 else ""
    assert len(set(expected.values())) > 4
    assert not expected[SENTENCES[-1]]
    too_long = "no fever " * 100
    assert translate([*SENTENCES, too_long], source, target, str(tiny_models / model), cache) == expected | {
        too_long: ""
    }


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("model", "target", "message"),
    [("m2m", "xx", "no language 'xx'"), ("opus-en-de", "de", "cannot be told"), ("absent", "de", "Cannot load")],
)
def test_an_unfit_model_is_explained(tiny_models, cache, model, target, message):
    with pytest.raises(ValueError, match=message):
        translate([COUGH], "en", target, str(tiny_models / model), cache)


def test_a_real_model_translates(cache, capsys):
    model = "google/flan-t5-small"
    try:
        transformers.AutoConfig.from_pretrained(model)
    except OSError:
        pytest.skip(f"{model} cannot be downloaded")
    first, second = "The hospital is in the city.", "The patient was treated with antibiotics."
    german = translate([first, second], "en", "de", model, cache)
    assert "Stadt" in german[first]
    assert "Antibioti" in german[second]
    english = paraphrase(f"{first} {second}", cache, model=model)
    assert "city" in english
    assert "antibiotic" in english
    progress = capsys.readouterr().err
    assert "de to en: 1 of 1" in progress
    assert "antibiotic" not in progress


def test_the_least_similar_round_trip_wins(phrasebook, cache):
    # They share 5 of 7, 4 of 8 and 6 of 7 words with the note.
    backs = {"de": "The man has a heavy cough.", "fr": "The patient has a severe cough.", "es": f"Now {COUGH}"}
    for pivot, back in backs.items():
        phrasebook["en", pivot, COUGH] = "Some foreign sentence."
        phrasebook[pivot, "en", "Some foreign sentence."] = back
    assert paraphrase(COUGH, cache, list(backs)) == backs["fr"]


@pytest.mark.parametrize("direction", [("en", "de"), ("de", "en")])
@pytest.mark.parametrize(
    "broken",
    ["", "... , ... , ... !", "Yes.", "of the of the of the of it", "The cocococococough", string.ascii_letters * 2],
)
def test_a_broken_translation_leaves_the_sentence_and_cannot_win(phrasebook, cache, direction, broken):
    phrasebook[*direction, COUGH] = broken
    if direction == ("en", "de"):
        phrasebook["de", "en", broken] = "Something else entirely."
    phrasebook["fr", "en", COUGH] = "The man has a heavy cough."
    assert paraphrase(COUGH, cache) == COUGH
    assert paraphrase(COUGH, cache, ["de", "fr"]) == "The man has a heavy cough."


def test_wrapped_lines_are_joined_and_the_layout_stays(phrasebook, cache):
    text = "History:\r\nShe slipped on the ice outside her house and\r\nhurt her wrist. No fever.\r\n\r\n120/80"
    sentence = "She slipped on the ice outside her house and hurt her wrist."
    phrasebook["de", "en", sentence] = "She fell on ice and injured her wrist."
    phrasebook["en", "de", "120/80"] = pytest.fail
    assert paraphrase(text, cache) == "History:\r\nShe fell on ice and injured her wrist. No fever.\r\n\r\n120/80"


def test_each_epoch_doubles_and_shuffles_the_notes_with_no_more_work(phrasebook, cache):
    notes = [CodedNote(str(number), text, (f"R0{number}",)) for number, text in enumerate([*SENTENCES, "", "ok"])]
    config = {"@misc": "spacy_clinical.BackTranslate.v1", "cache": str(cache)}
    augment, rng = registry.resolve({"augment": config})["augment"], random.Random(0)
    first = list(augment(notes, rng))
    cache.unlink()
    second = list(augment(notes, rng))
    assert sorted(first) == sorted(second) == sorted(notes + [n._replace(id=f"{n.id}+translated") for n in notes])
    assert first != second
    assert not cache.exists()


@pytest.mark.parametrize("pivots", [[], "de", ["de", "en"]])
def test_bad_pivots_are_refused(cache, pivots):
    with pytest.raises(ValueError, match="pivots must be a list"):
        make_back_translator(pivots=pivots, cache=cache)


def test_broken_unicode_names_the_note(cache):
    with pytest.raises(ValueError, match="Note a is not valid Unicode"):
        paraphrase("Okonda \ud800", cache)


def test_an_interrupted_run_resumes_and_a_full_cache_needs_no_model(phrasebook, cache, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    phrasebook |= {("en", "de", "one"): "eins", ("en", "de", "two"): interrupt}
    with pytest.raises(KeyboardInterrupt):
        translate(["one", "two"], "en", "de", "phrasebook", cache)
    phrasebook |= {("en", "de", "one"): pytest.fail, ("en", "de", "two"): ""}
    assert translate(["one", "two"], "en", "de", "phrasebook", cache) == {"one": "eins", "two": ""}
    monkeypatch.delattr(translation, "_Translator")
    assert translate(["two", "one"], "en", "de", "phrasebook", cache) == {"one": "eins", "two": ""}


def test_models_and_languages_do_not_share_translations(phrasebook, cache):
    for model, source, target in [("a", "en", "de"), ("b", "en", "de"), ("a", "en", "fr"), ("a", "es", "de")]:
        phrasebook[source, target, "one"] = model + source + target
        assert translate(["one"], source, target, model, cache) == {"one": model + source + target}


def test_runs_can_share_a_new_cache(phrasebook, cache):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: translate(SENTENCES, "en", "de", "phrasebook", cache), range(4)))
    assert results == [{sentence: sentence for sentence in SENTENCES}] * 4


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_the_cache(phrasebook, tmp_path, exists):
    if exists:
        (tmp_path / "cache").touch(0o644)
    translate([COUGH], "en", "de", "phrasebook", tmp_path / "cache")
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("change", "message"), [("user_version = 2", "has format 2"), ("application_id = 0", "not a translation cache")]
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(phrasebook, cache, change, message):
    translate([COUGH], "en", "de", "phrasebook", cache)
    with closing(sqlite3.connect(cache)) as database:
        database.execute(f"PRAGMA {change}")
    before = cache.read_bytes()
    with pytest.raises(ValueError, match=message):
        translate(SENTENCES, "en", "de", "phrasebook", cache)
    assert cache.read_bytes() == before


@pytest.mark.parametrize("name", [".", "note.txt", "note.txt/cache"])
def test_a_path_that_cannot_be_a_cache_is_named(tmp_path, name):
    (tmp_path / "note.txt").write_text(COUGH)
    with pytest.raises(ValueError, match=f"Cannot use .*{tmp_path.name}.* as a translation cache"):
        translate([COUGH], "en", "de", "phrasebook", tmp_path / name)
    assert (tmp_path / "note.txt").read_text() == COUGH


def numbered(name, codes, length=3):
    return CodedNote(name, " ".join(f"Visit {name} part {number} ended." for number in range(length)), codes)


def test_any_32_notes_in_a_row_hold_8_new_ones():
    notes = [numbered(str(number), ("I10",)) for number in range(96)]
    augment = registry.resolve({"augment": {"@misc": "spacy_clinical.MixNotes.v1"}})["augment"]
    mixed = list(augment(notes, random.Random(0)))
    assert len(mixed) == 128
    assert [note for note in mixed if "+" not in note.id] == notes
    assert {sum("+" in note.id for note in mixed[start : start + 32]) for start in range(97)} == {8}
    assert mixed == list(augment(notes, random.Random(0)))


@pytest.mark.parametrize(("share", "total"), [(0, 36), (0.1, 40), (1 / 3, 54), (0.5, 72), (0.8, 180)])
def test_the_share_is_of_the_result(share, total):
    assert len(list(make_note_mixer(share)([NOTE] * 36, random.Random(0)))) == total


def test_a_rare_code_is_chosen_as_often_as_a_common_one():
    notes = [numbered(str(number), ("I10",), 1) for number in range(97)]
    notes += [numbered("x", ("A90", "R21"), 1), numbered("y", ("A90",), 1), numbered("z", ("B03",), 1)]
    counts = Counter(frozenset(note.codes) for note in make_note_mixer(0.9)(notes, random.Random(0)) if "+" in note.id)
    assert counts.keys() == {frozenset(["I10"]), frozenset(["A90", "R21"])}
    assert all(400 < count < 500 for count in counts.values())


@given(st.integers(0, 12), st.integers(0, 12), st.integers())
def test_a_new_note_has_every_sentence_and_code_and_up_to_four_sentences_moved(first, second, seed):
    notes = {"x": numbered("x", ("I10", "R21"), first), "y": numbered("y", ("A90", "I10"), second)}
    new = list(make_note_mixer(0.5)(list(notes.values()), random.Random(seed)))[1]
    assert sorted(new.codes) == ["A90", "I10", "R21"]

    def sentences(text):
        return [sentence.strip() for sentence in text.split(".")[:-1]]

    joined = [sentence for name in new.id.split("+") for sentence in sentences(notes[name].text)]
    order = [joined.index(sentence) for sentence in sentences(new.text)]
    assert sorted(order) == list(range(first + second))
    longest_rise = {}
    for index in order:
        longest_rise[index] = 1 + max((rise for earlier, rise in longest_rise.items() if earlier < index), default=0)
    assert (len(order) > 1) <= len(order) - max(longest_rise.values(), default=0) <= 4


def test_notes_are_mixed_only_when_asked_for():
    rng = random.Random(0)
    assert list(islice(make_note_mixer()([NOTE] * 99, rng), 3)) == [NOTE] * 3
    assert rng.getstate() == random.Random(0).getstate()


def test_mixing_needs_a_shared_code():
    assert not list(make_note_mixer()([], random.Random(0)))
    with pytest.raises(ValueError, match="no two of the 2 training notes share a code"):
        next(make_note_mixer()([NOTE, numbered("b", ("I10",))], random.Random(0)))


@pytest.mark.parametrize("share", [-0.1, 1, float("nan")])
def test_a_bad_share_is_refused(share):
    with pytest.raises(ValueError, match="at least 0 and below 1"):
        make_note_mixer(share)
