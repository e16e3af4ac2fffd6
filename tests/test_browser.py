"""The whole loop in a real browser: correct, restart, export, adapt. Every patient is fictional."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import spacy
from conftest import COMMAND, records
from playwright.sync_api import expect, sync_playwright
from pypdfium2 import PdfDocument
from reviewing import reviewing

from spacy_clinical.corpora.annotated import AnnotatedNote
from spacy_clinical.corpora.brat import write_brat
from spacy_clinical.corpora.standoff import read_annotated
from spacy_clinical.deid.labels import I2B2_LABELS
from spacy_clinical.text.spans import Identifier

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the page is tested in Chromium, which is not on the PATH")

MARKUP = '<img src=x onerror="document.title=1"> &amp; <b>bold</b> ]]> </div>'
NAME = "\U00020bb7\u7530"
TEXT = (
    f"\U0001f600 Noted \U0001f9b6 {MARKUP}\nMr. Ito has gout and hypertension. Seen on 3/4/2024.\n"
    f"The {NAME} dressing is dry. Keep the dressing clean.\nAssessment: gout. hypertension. zorbex."
)
NOTES = {"<i>first.txt": TEXT, "second.txt": "Assessment: zorbex. Call Dr. Okafor."}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The browser is kept from its maker's hosts.
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


class Reviewer:
    def __init__(self, page):
        self.page = page

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]", timeout=90_000)

    def press(self, *keys, then=""):
        """With no pause between them, as a quick typist would."""
        for key in keys:
            self.page.keyboard.press(key)
        if then:
            self.page.keyboard.type(f"{then}\n")
        self.wait()

    def click(self, selector):
        self.page.click(selector)
        self.wait()

    def drag(self, words, pane="original", selects=None):
        """It stops a little short, as a hand does."""
        find = """([words, pane]) => {
            const [root, range] = [document.getElementById(pane), new Range()];
            const place = (offset) => {
                const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
                while (offset >= walker.nextNode().length) offset -= walker.currentNode.length;
                return [walker.currentNode, offset];
            };
            const start = root.textContent.indexOf(words);
            const [last, offset] = place(start + words.length - 1);
            range.setStart(...place(start));
            range.setEnd(last, offset + 1);
            return range.getBoundingClientRect().toJSON();
        }"""
        box, mouse = self.page.evaluate(find, [words, pane]), self.page.mouse
        mouse.move(box["left"] + 1, middle := box["top"] + box["height"] / 2)
        mouse.down()
        mouse.move(box["right"] - 0.2 * box["width"], middle)
        mouse.up()
        self.page.wait_for_function("words => String(getSelection()) === words", arg=selects or words)
        self.wait()

    def marks(self):
        return self.page.eval_on_selector_all("#original mark", "all => all.map(m => [m.textContent, m.dataset.label])")

    def text(self, selector):
        return self.page.text_content(selector)


@contextmanager
def visiting(browser, url):
    page, requests, errors = browser.new_page(viewport={"width": 1400, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(url)
    (reviewer := Reviewer(page)).wait()
    yield reviewer
    assert (page.title(), errors) == ("Review · spacy-clinical", [])
    assert all(request.startswith(url) for request in requests)
    page.close()


def correct(reviewer):
    page = reviewer.page
    reviewer.click(".row:has-text('<i>first.txt')")
    assert reviewer.text("#original") == TEXT
    assert page.locator("main img, main b, nav i, header i").count() == 0
    assert ["Ito", "PATIENT"] in reviewer.marks()

    # By keyboard: clear the whole note, then mark across an emoji, a line and the characters outside the BMP.
    reviewer.press("ArrowRight", *["Shift+ArrowDown"] * 12, *["Shift+ArrowRight"] * 12, "x")
    assert (reviewer.marks(), reviewer.text("#redacted")) == ([], TEXT)
    reviewer.press("Escape", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "Enter", then="usern")
    assert reviewer.marks() == [["Noted \U0001f9b6", "USERNAME"]]
    reviewer.press("u")
    for words, key in (("Ito", "2"), ("3/4/2024", "3"), (NAME, "1"), ("dressing", "5")):
        reviewer.drag(words)
        reviewer.press(key)
    reviewer.press("m")
    assert [label for _, label in reviewer.marks()] == ["DOCTOR", "DATE", "PATIENT", "HOSPITAL", "HOSPITAL"]
    page.click("#original mark:has-text('Ito')")
    page.wait_for_function("String(getSelection()) === 'Ito'")
    reviewer.click("#quick button:has-text('PATIENT')")

    reviewer.click("#codes li:has-text('M10.9')")
    assert "gout" in "".join(page.locator(".evidence").all_text_contents())
    shades = page.eval_on_selector_all(".attended", "all => all.map(each => getComputedStyle(each).background)")
    assert len(set(shades)) > 1
    reviewer.press("a", "r", "/", then="hypothyroidism")
    expect(page.locator("#codes .rejected b")).to_have_text("I10")
    assert reviewer.text("#message") == "Saved"


def test_correct_restart_export_and_adapt(browser, cli):
    # In a table's cell, markup would be converted on reading.
    Path("notes").mkdir()
    for name, text in NOTES.items():
        Path("notes", name).write_text(text, encoding="utf-8")
    command = [*COMMAND, "review", "notes", "--reviewer", "tester"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with visiting(browser, process.stdout.readline().strip()) as reviewer:
                correct(reviewer)
                marks = reviewer.marks()
                process.send_signal(signal.SIGKILL)
                process.wait()
                reviewer.press("d")
                assert reviewer.text("#message").startswith("Not done")
        finally:
            process.kill()
        assert "Ito" not in process.stderr.read()

    with reviewing("notes") as client, visiting(browser, client.server.url) as reviewer:
        assert (reviewer.text("#title"), reviewer.marks()) == ("<i>first.txt", marks)
        shown = reviewer.text("#redacted")
        reviewer.press("d")
        reviewer.press("/", then="E03.9")
        reviewer.press("Shift+A", "d")
        assert reviewer.text("#progress") == "2 of 2 done"

    changes = {"Ito": "[PATIENT]", "3/4/2024": "[DATE]", NAME: "[PATIENT]", "dressing": "[HOSPITAL]"}
    first, _ = records(cli("export").stdout)
    assert first["text"] == shown == re.sub("|".join(changes), lambda found: changes[found[0]], TEXT)
    assert [code["code"] for code in first["codes"]] == ["M10.9", "E03.9"]
    assert [first["text"][each["start"] : each["end"]] for each in first["codes"][0]["evidence"]][:1] == ["gout"]
    for format in ("brat", "i2b2"):
        assert cli("export", "--format", format, "-o", format).exit_code == 0
        note, _ = read_annotated(Path(format), "all")
        assert (note.text, [[TEXT[span.start : span.end], span.label] for span in note.identifiers]) == (TEXT, marks)

    outcome = cli("adapt", "corrections.jsonl", "-o", "ours", "--steps", "3", "--holdout", "0")
    assert (outcome.exit_code, "nothing shows that they improved" in outcome.stdout) == (0, True), outcome.stderr
    assert "learned from 2 of these notes" in cli("evaluate", "corrections.jsonl", "--model", "ours").stdout
    assert spacy.load("ours")("Mr. Ito has gout.")._.redacted == "Mr. [PATIENT] has gout."


@pytest.mark.usefixtures("cli")
def test_ten_thousand_notes_make_a_screenful_of_rows(browser, ruled):
    texts = [f"Zelda came {number} times." for number in range(10_000)]
    with (
        reviewing(texts, ruled, only="identifiers", sample=10_000) as client,
        visiting(browser, client.server.url) as reviewer,
    ):
        reviewer.press("ArrowRight", "1", "d")
        reviewer.press("p")
        assert (reviewer.text("#progress"), reviewer.text("#status")) == ("1 of 10,000 done", "Done")
        reviewer.page.eval_on_selector("#queue", "list => list.scrollTop = list.scrollHeight")
        expect(reviewer.page.locator(".row").last).to_have_text(client("overview")["ids"][-1])
        assert reviewer.page.locator(".row").count() < 40
        assert not reviewer.page.is_visible("aside")


@pytest.mark.usefixtures("cli")
def test_a_slip_or_a_slow_answer_never_finishes_a_note_or_marks_other_words(browser, ruled):
    with reviewing(["Zelda saw Quinn there."] * 4, ruled) as client, visiting(browser, client.server.url) as reviewer:
        page, held = reviewer.page, []

        def while_the_server_is_slow(act, answer):
            page.route("**/notes/*", lambda route: held.append(route), times=1)
            act()
            while not held:
                page.wait_for_timeout(10)
            answer(held.pop())
            reviewer.wait()

        def mark_quinn_and_point_elsewhere():
            for key in ("ArrowRight", "2", "ArrowRight", "ArrowRight", "1"):
                page.keyboard.press(key)
            page.click("#original mark")

        while_the_server_is_slow(mark_quinn_and_point_elsewhere, lambda route: route.continue_())
        assert reviewer.marks() == [["Zelda", "DOCTOR"], ["Quinn", "PATIENT"]]
        while_the_server_is_slow(
            lambda: page.keyboard.type("xd"), lambda route: route.fulfill(status=507, body="Full.")
        )
        assert reviewer.text("#message") == "Not saved. Full."
        reviewer.press("Escape")
        reviewer.press("Enter", then="doctor")
        assert reviewer.text("#progress") == "0 of 4 done"
        while_the_server_is_slow(lambda: page.keyboard.type("dd"), lambda route: route.continue_())
        assert reviewer.text("#progress") == "1 of 4 done"


@pytest.mark.usefixtures("cli")
def test_a_leak_can_be_marked_where_it_is_noticed_in_the_redacted_text(browser, ruled):
    text = f"\U0001f600 Zelda and Zelda saw {NAME} and Quinn there."
    with reviewing([text], ruled) as client, visiting(browser, client.server.url) as reviewer:
        reviewer.drag("saw")
        reviewer.drag("Quinn", "redacted")
        reviewer.press("2")
        reviewer.drag(NAME, "redacted")
        reviewer.press("Enter", then="mrn")
        reviewer.drag("ENT] and", "redacted", selects="Zelda and")
        reviewer.press("Enter", then="employer")
        reviewer.click("#redacted mark:text-is('[PATIENT]')")
        reviewer.press("x")
        assert reviewer.marks() == [["Zelda and", "ORGANIZATION"], [NAME, "MEDICALRECORD"], ["Quinn", "DOCTOR"]]


def test_the_report_prints_on_one_page_and_keeps_labels_as_text(browser, cli):
    text = " ".join(["Zelda"] * 28)
    spans = [Identifier(6 * at, 6 * at + 5, label) for at, label in enumerate([*I2B2_LABELS[1:], "<b>x</b>"])]
    write_brat([AnnotatedNote("a", text, tuple(spans))], Path("gold"))
    Path("codes.csv").write_text('text,codes\n"Gout.",I10\n')
    assert cli("evaluate", "gold", "codes.csv", "--random-sample", "-o", "report.html").exit_code == 0
    page = browser.new_page()
    page.goto(Path("report.html").absolute().as_uri())
    assert (page.locator("svg").count(), page.locator("svg text:text-is('<b>x</b>')").count()) == (3, 1)
    for paper in ("A4", "Letter"):
        assert len(PdfDocument(page.pdf(format=paper))) == 1
