// The note and its redacted text. Offsets count code points, as Python's do, and never UTF-16 units.

import { byId, element, fill } from "./dom.js";

/** For each character, the weight of the stretch that it is in. */
function paint(length, stretches) {
  const weights = new Float32Array(length);
  for (const [start, end, weight = 1] of stretches) weights.fill(weight, start, end);
  return weights;
}

/** Of a place in the page. One before or after the root counts as its edge. */
function offsetIn(root, node, index) {
  const before = new Range();
  before.selectNodeContents(root);
  const side = before.comparePoint(node, index);
  if (side === 0) before.setEnd(node, index);
  return side < 0 ? 0 : Array.from(before.toString()).length;
}

export class OriginalPane {
  root = byId("original");
  // Each run of characters that look alike: its start and its text node.
  #runs = [];

  draw(characters, spans, doubts, attention, evidence) {
    const stretches = [doubts, attention.sentences, attention.words, evidence];
    const layers = stretches.map((each) => paint(characters.length, each));
    const spanAt = new Map(spans.map((span) => [span.start, span]));
    const children = [];
    this.#runs = [];
    for (let start = 0, end; start < characters.length; start = end) {
      const span = spanAt.get(start);
      const looks = layers.map((layer) => layer[start]);
      const goesOn = () => !spanAt.has(end) && layers.every((layer, at) => layer[end] === looks[at]);
      for (end = span?.end ?? start + 1; !span && goesOn(); ) end++;
      const node = document.createTextNode(characters.slice(start, end).join(""));
      this.#runs.push({ start, node });
      children.push(span ? marked(span, node) : shaded(looks, node));
    }
    fill(this.root, children);
  }

  #position(offset, isEnd) {
    const { start, node } = this.#runs.findLast((run) => run.start + isEnd <= offset);
    return [node, Array.from(node.data).slice(0, offset - start).join("").length];
  }

  range({ start, end }) {
    const range = new Range();
    range.setStart(...this.#position(start, false));
    range.setEnd(...this.#position(end, true));
    return range;
  }

  offset(node, index) {
    return offsetIn(this.root, node, index);
  }

  reveal(stretch) {
    const [box, frame] = [this.range(stretch).getBoundingClientRect(), this.root.getBoundingClientRect()];
    if (box.top < frame.top || box.bottom > frame.bottom) this.root.scrollTop += box.top - frame.top - frame.height / 3;
  }
}

function marked({ label, hue, score }, node) {
  return element("mark", { "data-label": label, "--hue": hue, title: `${label}, score ${score.toFixed(2)}` }, node);
}

function shaded([doubt, sentence, word, evidence], node) {
  const classes = [doubt && "doubt", (sentence || word) && "attended", evidence && "evidence"].filter(Boolean);
  const attributes = { class: classes.join(" "), "--sentence": Math.sqrt(sentence), "--word": word };
  return classes.length ? element("span", attributes, node) : node;
}

export class RedactedPane {
  root = byId("redacted");
  #replacements = [];

  draw(text, replacements) {
    this.#replacements = replacements;
    const characters = Array.from(text);
    const slice = (start, end) => characters.slice(start, end).join("");
    const children = replacements.flatMap(({ redacted_start: start, redacted_end: end, hue }, at) => [
      slice(replacements[at - 1]?.redacted_end ?? 0, start),
      element("mark", { "--hue": hue }, slice(start, end)),
    ]);
    fill(this.root, [...children, slice(replacements.at(-1)?.redacted_end ?? 0)]);
  }

  /** In the original. A place inside a replacement goes to the edge of what it replaced. */
  offset(node, index, isEnd) {
    const offset = offsetIn(this.root, node, index);
    const last = this.#replacements.findLast((each) => each.redacted_start < offset);
    if (!last) return offset;
    if (offset < last.redacted_end) return isEnd ? last.end : last.start;
    return last.end + offset - last.redacted_end;
  }
}

export function scrollTogether() {
  const [original, redacted] = [byId("original"), byId("redacted")];
  const room = (pane) => Math.max(1, pane.scrollHeight - pane.clientHeight);
  original.onscroll = () => (redacted.scrollTop = (original.scrollTop / room(original)) * room(redacted));
}
