// What is selected in the note, by mouse or by keyboard. The browser's own selection shows it.

const TOKEN = /\p{L}(?:(?!(?<=\p{Ll}{3})\p{Lu})[\p{L}\p{M}\p{Cf}])*|\p{N}+|\S[\p{M}\p{Cf}]*/gu;

function findTokens(text) {
  let [units, points] = [0, 0];
  return Array.from(text.matchAll(TOKEN), ({ 0: word, index }) => {
    // Only white space lies between tokens, and each of its characters is one unit.
    const start = points + index - units;
    [units, points] = [index + word.length, start + Array.from(word).length];
    return { start, end: points, word };
  });
}

export const overlap = (one, other) => one.start < other.end && other.start < one.end;

export class Cursor {
  selected = null;
  #tokens = [];
  // Where a selection that Shift extends began, and where it has got to.
  #anchor = null;
  #head = null;

  /**
   * redacted: the pane in which a leak is noticed. What is chosen there is selected in the original.
   * onPoint: given what the mouse chose, to select it once the earlier keys have had their turn.
   */
  constructor(pane, redacted, spansNow, onPoint) {
    Object.assign(this, { pane, redacted, spansNow });
    const released = (event) => onPoint(this.#pointedAt(event));
    pane.root.onpointerdown = redacted.root.onpointerdown = ({ button, shiftKey }) => {
      if (button !== 0 || !pane.root.hasChildNodes()) return;
      // A press inside the old selection would drag it, and not start a new one.
      if (!shiftKey) getSelection().removeAllRanges();
      document.addEventListener("pointerup", released, { once: true });
    };
  }

  reset(text) {
    this.#tokens = findTokens(text);
    this.select(null);
  }

  select(stretch, anchor = stretch) {
    [this.#anchor, this.#head] = [anchor, stretch];
    this.selected = stretch && { start: Math.min(anchor.start, stretch.start), end: Math.max(anchor.end, stretch.end) };
    this.show();
    if (stretch) this.pane.reveal(stretch);
  }

  /** Again after the pane was redrawn. */
  show() {
    if (document.querySelector("dialog[open]")) return;
    getSelection().removeAllRanges();
    if (this.selected) getSelection().addRange(this.pane.range(this.selected));
  }

  #inBrowser() {
    const range = getSelection().rangeCount ? getSelection().getRangeAt(0) : null;
    const touched = [this.pane, this.redacted].filter(({ root }) => range?.intersectsNode(root));
    // A drag may stray into the other pane.
    const pane = touched.find(({ root }) => root.contains(getSelection().anchorNode)) ?? touched[0];
    if (!pane) return null;
    const start = pane.offset(range.startContainer, range.startOffset, false);
    return { start, end: pane.offset(range.endContainer, range.endOffset, true) };
  }

  #wholeWords(stretch) {
    const tokens = this.#tokens.filter((token) => overlap(token, stretch));
    return tokens.length ? { start: tokens[0].start, end: tokens.at(-1).end } : null;
  }

  /** Takes up a selection that the browser made, as its search does. */
  follow() {
    const made = this.#inBrowser();
    const isOurs = made?.start === this.selected?.start && made?.end === this.selected?.end;
    if (made && made.start < made.end && !isOurs) this.select(this.#wholeWords(made));
  }

  #pointedAt({ target, altKey }) {
    const made = this.#inBrowser();
    if (made && made.start < made.end) return altKey ? made : this.#wholeWords(made);
    const clicked = [...this.pane.root.querySelectorAll("mark")].indexOf(target);
    const word = made && this.#tokens.findLast(({ start, end }) => start <= made.start && made.start <= end);
    return this.spansNow()[clicked] ?? word ?? null;
  }

  /** To the next of these stretches, or with a step of -1 the previous. */
  jump(stretches, step, isExtending = false) {
    const from = this.#head;
    const found =
      step > 0
        ? stretches.find(({ start }) => !from || start >= from.end)
        : stretches.findLast(({ end }) => !from || end <= from.start);
    if (found) this.select(found, (isExtending && this.#anchor) || found);
  }

  moveByWord(step, isExtending) {
    this.jump(this.#tokens, step, isExtending);
  }

  moveByLine(step, isExtending) {
    if (!this.#head) return this.moveByWord(step, false);
    const box = (token) => this.pane.range(token).getClientRects()[0] ?? new DOMRect();
    let at = this.#tokens.findIndex((token) => overlap(token, this.#head));
    if (at < 0) return;
    const from = box(this.#tokens[at]);
    let best = null;
    for (at += step; this.#tokens[at]; at += step) {
      const { top, left } = box(this.#tokens[at]);
      if (best && Math.abs(top - best.top) > from.height / 2) break;
      const distance = Math.abs(left - from.left);
      const isOtherLine = Math.abs(top - from.top) > from.height / 2;
      if (isOtherLine && (!best || distance < best.distance)) best = { token: this.#tokens[at], top, distance };
    }
    if (best) this.select(best.token, isExtending ? this.#anchor : best.token);
  }

  /** Every place where the words of a stretch recur, in any case. */
  repeats(stretch) {
    const words = this.#tokens.filter((token) => overlap(token, stretch)).map(({ word }) => word.toLowerCase());
    return this.#tokens.flatMap(({ start }, at) => {
      const isSame = words.length && words.every((word, step) => this.#tokens[at + step]?.word.toLowerCase() === word);
      return isSame ? [{ start, end: this.#tokens[at + words.length - 1].end }] : [];
    });
  }
}
