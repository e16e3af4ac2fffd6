// The list of notes. Only the rows in sight exist, so its length does not matter.

import { ask } from "./api.js";
import { byId, count, element, fill } from "./dom.js";

const ROW_HEIGHT = 32;
const POLLING_MS = 3000;

export class Queue {
  #current = null;

  constructor(overview, onChoose) {
    Object.assign(this, overview, { onChoose });
    byId("rows").style.height = `${this.ids.length * ROW_HEIGHT}px`;
    byId("queue").onscroll = window.onresize = () => this.#drawRows();
    this.#followRanking();
  }

  async #followRanking() {
    while (this.ranked < this.ids.length) {
      await new Promise((resolve) => setTimeout(resolve, POLLING_MS));
      Object.assign(this, await ask("queue").catch(() => ({})));
      this.#draw();
    }
  }

  neighbour(step) {
    return this.order[this.order.indexOf(this.#current) + step];
  }

  show(key, status) {
    this.statuses[key] = status;
    const list = byId("queue");
    const top = this.order.indexOf(key) * ROW_HEIGHT;
    if (key !== this.#current && (top < list.scrollTop || top + ROW_HEIGHT > list.scrollTop + list.clientHeight)) {
      list.scrollTop = top - list.clientHeight / 2;
    }
    this.#current = key;
    this.#draw();
  }

  #draw() {
    const total = this.ids.length;
    const done = this.statuses.filter((status) => status === "done").length;
    const ranking = this.ranked < total ? `, of the ${count(this.ranked)} ranked so far` : "";
    byId("progress").textContent = `${count(done)} of ${count(total)} done`;
    byId("bar").value = done / total;
    byId("order").textContent = this.is_sample ? "A random sample: skip none" : `Least certain first${ranking}`;
    this.#drawRows();
  }

  #drawRows() {
    const list = byId("queue");
    const first = Math.floor(list.scrollTop / ROW_HEIGHT);
    const keys = this.order.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
    const rows = keys.map((key, at) => {
      const [id, status] = [this.ids[key], this.statuses[key]];
      const current = key === this.#current ? "true" : undefined;
      const attributes = { class: `row ${status}`, title: `${id} (${status})`, "aria-current": current };
      const row = element("div", { ...attributes, onpointerdown: () => this.onChoose(key) }, id);
      row.style.top = `${(first + at) * ROW_HEIGHT}px`;
      return row;
    });
    fill(byId("rows"), rows);
  }
}
