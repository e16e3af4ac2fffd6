// The list of a note's codes.

import { byId, element, fill } from "./dom.js";

function card(code, isChosen, { choose, judge }) {
  const button = (verdict, name, sign) => {
    const attributes = { class: name.toLowerCase(), "aria-label": `${name} ${code.code}`, title: name };
    const onclick = (event) => {
      event.stopPropagation();
      judge(code.code, verdict);
    };
    return element("button", { ...attributes, "aria-pressed": code.verdict === verdict, onclick }, sign);
  };
  const flags = code.flags.filter((flag) => flag !== "added-by-reviewer");
  const score =
    flags.length < code.flags.length
      ? element("span", { class: "score" }, "added")
      : element("span", { class: "score", "--score": `${100 * code.score}%` }, code.score.toFixed(2));
  return element(
    "li",
    {
      class: code.verdict === false ? "rejected" : undefined,
      "aria-current": isChosen ? "true" : undefined,
      onclick: () => choose(isChosen ? null : code.code),
    },
    element("div", {}, element("b", {}, code.code), score, button(true, "Accept", "✓"), button(false, "Reject", "✕")),
    element("p", {}, code.description),
    ...flags.map((flag) => element("span", { class: "badge flag" }, flag)),
  );
}

export function drawCodes(note, chosen, handlers) {
  const undecided = note.codes.filter(({ verdict }) => verdict === null).length;
  byId("undecided").textContent = note.codes_judged ? "all judged" : undecided ? `${undecided} to judge` : "not judged";
  byId("rest").textContent = note.codes.length ? "Accept the rest" : "None applies";
  fill(byId("codes"), note.codes.map((code) => card(code, code.code === chosen, handlers)));
  byId("codes").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}
