// Which key runs which action. Letters go by Shift and not by case, so Caps Lock changes nothing.

const PLAIN = {
  x: "unmark", delete: "unmark", backspace: "unmark", m: "markRepeats", enter: "chooseLabel",
  j: "nextCode", k: "previousCode", a: "accept", r: "reject", "/": "addCode",
  d: "done", n: "nextNote", p: "previousNote", u: "undo", escape: "clear", "?": "help",
};
const MOVES = {
  arrowright: ["moveByWord", 1], arrowleft: ["moveByWord", -1],
  arrowdown: ["moveByLine", 1], arrowup: ["moveByLine", -1],
};

/** The action's name and arguments, or nothing if the key is the browser's. */
export function actionFor(event) {
  const key = event.key.toLowerCase();
  if (document.querySelector("dialog[open]") || event.altKey) return;
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey && !event.repeat ? ["undo"] : undefined;
  if (key in MOVES) return [...MOVES[key], event.shiftKey];
  if (key === "i") return ["nextMark", event.shiftKey ? -1 : 1];
  // A held key must not wave through one note after another.
  if (event.repeat && !"jknp".includes(key)) return;
  if (key === "enter" && event.target.matches("button")) return;
  if (key === "a" && event.shiftKey) return ["acceptRest"];
  if (/^[1-9]$/.test(key)) return ["quickLabel", key - 1];
  return Object.hasOwn(PLAIN, key) ? [PLAIN[key]] : undefined;
}
