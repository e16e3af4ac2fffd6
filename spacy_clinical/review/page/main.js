// The open note and what a reviewer can do to it. The server holds the truth: each change is drawn from its answer.

import { ask } from "./api.js";
import { drawCodes } from "./codes.js";
import { Cursor, overlap } from "./cursor.js";
import { byId, count, element, fill } from "./dom.js";
import { actionFor } from "./keys.js";
import { OriginalPane, RedactedPane, scrollTogether } from "./panes.js";
import { pick } from "./picker.js";
import { Queue } from "./queue.js";

const COMMON_LABELS = ["PATIENT", "DOCTOR", "DATE", "AGE", "HOSPITAL", "CITY", "MEDICALRECORD", "IDNUM", "PHONE"];
const STATUSES = { new: "Not reviewed", started: "In progress", done: "Done" };
// Nobody has read a note this soon, so a Done is the second half of a double press.
const LEAST_READING_MS = 400;
const NOTHING_SELECTED = "Select some words first, with the mouse or the arrow keys.";
const NO_ATTENTION = { sentences: [], words: [] };

const overview = await ask("overview");
const labels = Object.keys(overview.hues);
const quickLabels = [...new Set([...COMMON_LABELS.filter((label) => labels.includes(label)), ...labels])].slice(0, 9);
const [ofIdentifiers, ofCodes] = ["identifiers", "codes"].map((task) => overview.tasks.includes(task));
const queue = new Queue(overview, (key) => inTurn(() => open(key)));
const [pane, redacted] = [new OriginalPane(), new RedactedPane()];
const cursor = new Cursor(pane, redacted, () => note.spans, (stretch) => onThisNote(() => cursor.select(stretch)));
let note = null;
let chosenCode = null;
let lastTurn = Promise.resolve();
let waiting = 0;
let failures = 0;
let openedAt = 0;

function say(text, isError = false) {
  Object.assign(byId("message"), { textContent: text, className: isError ? "error" : "" });
}

/** Actions run one at a time, in the order of their keys. One that fails drops those that counted on it. */
function inTurn(action) {
  const failuresBefore = failures;
  document.body.ariaBusy = ++waiting > 0;
  lastTurn = lastTurn
    .then(() => failures === failuresBefore && action())
    .catch((error) => {
      failures++;
      say(error.message, true);
    })
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

/** What was meant for the note in sight never reaches the next one. */
function onThisNote(action) {
  const meant = note;
  inTurn(() => meant && meant === note && action());
}

function draw() {
  const code = note.codes.find((each) => each.code === chosenCode);
  const evidence = (code?.evidence ?? []).map(({ start, end }) => [start, end]);
  const doubts = ofIdentifiers ? note.doubts : [];
  pane.draw(note.characters, note.spans, doubts, (code && note.attention[chosenCode]) ?? NO_ATTENTION, evidence);
  redacted.draw(note.redacted, note.replacements);
  drawCodes(note, chosenCode, {
    choose: (each) => onThisNote(() => chooseCode(each)),
    judge: (each, verdict) => onThisNote(() => judge(each, verdict)),
  });
  cursor.show();
  queue.show(note.key, note.status);
  Object.assign(byId("status"), { textContent: STATUSES[note.status], className: `badge ${note.status}` });
  byId("counts").textContent = `${count(note.spans.length)} marked`;
  byId("undo").disabled = !note.can_undo;
}

async function open(key) {
  if (key === undefined) return say("There are no more notes that way.");
  const opened = await ask(`notes/${key}`)
    .finally(() => (byId("title").textContent = overview.ids[key]))
    .catch((error) => {
      note = null;
      for (const id of ["original", "redacted", "codes", "status", "counts"]) fill(byId(id), []);
      queue.show(key, queue.statuses[key]);
      throw error;
    });
  openedAt = performance.now();
  [note, chosenCode] = [{ ...opened, characters: Array.from(opened.text) }, null];
  cursor.reset(note.text);
  draw();
  pane.root.scrollTop = redacted.root.scrollTop = 0;
  say("");
}

async function change(event, fields) {
  const changed = await ask(`notes/${note.key}`, { event, ...fields }).catch((error) => {
    throw new Error(`Not ${event === "done" ? "done" : "saved"}. ${error.message}`);
  });
  Object.assign(note, changed);
  draw();
  say("Saved");
}

function selection() {
  if (!cursor.selected) throw new Error(NOTHING_SELECTED);
  return cursor.selected;
}

const unmarkedRepeats = (span) => cursor.repeats(span).filter((each) => !note.spans.some((other) => overlap(each, other)));

async function mark(label) {
  await change("mark", { spans: [{ ...selection(), label }] });
  const repeats = unmarkedRepeats(selection()).length;
  if (repeats) say(`Saved. M marks ${count(repeats)} more like it.`);
}

function findLabels(query) {
  const [wanted, meaning] = [query.trim().toUpperCase(), (label) => overview.meanings[label] ?? ""];
  const tests = [
    (label) => label.startsWith(wanted),
    (label) => ` ${meaning(label).toUpperCase()}`.includes(` ${wanted}`),
    (label) => label.includes(wanted),
  ];
  return [...new Set(tests.flatMap((test) => labels.filter(test)))].map((label) => [label, meaning(label)]);
}

function chooseCode(code) {
  chosenCode = code;
  draw();
  const evidence = note.codes.find((each) => each.code === code)?.evidence[0];
  if (evidence) pane.reveal(evidence);
}

function stepCode(step) {
  const at = note.codes.findIndex(({ code }) => code === chosenCode);
  chooseCode(note.codes.at(at < 0 ? Math.min(0, step) : (at + step) % note.codes.length)?.code ?? null);
}

const undecided = () => note.codes.filter(({ verdict }) => verdict === null).map(({ code }) => code);

async function judge(code, verdict) {
  if (!note.codes.some((each) => each.code === code)) throw new Error("Choose a code first, with J or the mouse.");
  await change(verdict ? "accept" : "reject", { codes: [code] });
  chooseCode(undecided()[0] ?? code);
}

const ACTIONS = {
  moveByWord: (...how) => cursor.moveByWord(...how),
  moveByLine: (...how) => cursor.moveByLine(...how),
  nextMark(step) {
    const doubts = note.doubts.map(([start, end]) => ({ start, end }));
    const unmarked = doubts.filter((doubt) => !note.spans.some((span) => overlap(doubt, span)));
    cursor.jump([...note.spans, ...unmarked].sort((one, other) => one.start - other.start), step);
  },
  quickLabel: (at) => quickLabels[at] && mark(quickLabels[at]),
  unmark() {
    if (!note.spans.some((span) => overlap(span, selection()))) throw new Error("Nothing is marked there.");
    return change("unmark", { spans: [selection()] });
  },
  markRepeats() {
    const span = note.spans.find((each) => overlap(each, selection()));
    if (!span) throw new Error("Select something that is marked first.");
    const spans = unmarkedRepeats(selection()).map((each) => ({ ...each, label: span.label }));
    return spans.length ? change("mark", { spans }) : say("It is marked everywhere.");
  },
  nextCode: () => stepCode(1),
  previousCode: () => stepCode(-1),
  accept: () => judge(chosenCode, true),
  reject: () => judge(chosenCode, false),
  acceptRest: () => change("accept", { codes: undecided() }),
  undo: () => (note.can_undo ? change("undo") : say("This note has no change to undo. P goes back a note.")),
  async done() {
    if (!note.can_undo && performance.now() - openedAt < LEAST_READING_MS) {
      return say("This is a new note, and is not done yet.");
    }
    await change("done");
    const remark = ofCodes && !note.codes_judged ? " Its codes were not judged, so only its identifiers count." : "";
    if (note.following === null) return say(`Every note is done. Stop the review with Ctrl-C in its terminal.${remark}`);
    await open(note.following);
    say(`The last note is saved as done.${remark}`);
  },
  clear() {
    cursor.select(null);
    chooseCode(null);
  },
};

// These open at once, or the letters typed next would be taken for commands.
const DIALOGS = {
  help: () => byId("help").showModal(),
  chooseLabel() {
    if (!ofIdentifiers) return refuse("This review is of codes alone.");
    if (!waiting && !cursor.selected) return refuse(NOTHING_SELECTED);
    whenPicked(pick("Label the selection", "Type a label, or what it is for", findLabels), mark);
  },
  addCode() {
    if (!ofCodes) return refuse("This review is of identifiers alone.");
    const before = lastTurn;
    const find = async (query) => {
      await before;
      return (await ask(`notes/${note.key}/search`, { query })).map(({ code, description }) => [code, description]);
    };
    whenPicked(pick("Add a code", "Search by code, title or clinical term", find), async (code) => {
      await change("add", { code });
      chooseCode(code);
    });
  },
};

function whenPicked(picking, use) {
  onThisNote(async () => {
    const picked = await picking.finally(() => cursor.show());
    if (picked !== null) await use(picked);
  });
}

/** It takes the letters that were meant for the dialog. */
function refuse(cause) {
  whenPicked(pick(cause, "Esc closes this", () => Promise.reject(new Error(cause))));
}

function run(name, ...details) {
  const step = { nextNote: 1, previousNote: -1 }[name];
  if (step) return inTurn(() => open(queue.neighbour(step)));
  if (!note) return;
  if (!waiting) cursor.follow();
  if (name in DIALOGS) DIALOGS[name]();
  else onThisNote(() => ACTIONS[name](...details));
}

document.onkeydown = (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  run(...action);
};
// A button that took the focus would drop the selection, and catch the next Enter.
document.onmousedown = (event) => {
  if (event.target.closest("button")) event.preventDefault();
};
for (const button of document.querySelectorAll("[data-action]")) {
  button.onclick = ({ detail }) => (detail < 2 || button.dataset.action !== "done") && run(button.dataset.action);
}
byId("help").onclick = () => byId("help").close();
for (const [at, label] of quickLabels.entries()) {
  const attributes = { "--hue": overview.hues[label], onclick: () => run("quickLabel", at) };
  byId("quick").append(element("button", attributes, `${label} `, element("kbd", {}, `${at + 1}`)));
}
byId("tools").hidden = !ofIdentifiers;
document.querySelector("aside").hidden = !ofCodes;
byId("reviewer").textContent = `Reviewing as ${overview.reviewer}`;
byId("policy").textContent = `policy: ${overview.policy}`;
scrollTogether();
inTurn(() => open(overview.first));
