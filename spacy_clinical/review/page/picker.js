// A dialog in which to type, and choose from what matches.

import { byId, element, fill } from "./dom.js";

const [dialog, input, list] = ["picker", "query", "choices"].map(byId);

/** find: from the query to a promise of [value, description] pairs. Resolves to the chosen value, or to null. */
export function pick(prompt, placeholder, find) {
  let [choices, active, latest] = [[], 0, null];
  const { promise, resolve } = deferred();

  function close(choice) {
    dialog.close();
    resolve(choice);
  }

  function draw() {
    const items = choices.map(([value, description], at) => {
      const attributes = { id: `choice-${at}`, role: "option", "aria-selected": at === active };
      return element("li", { ...attributes, onclick: () => close(value) }, element("b", {}, value), description);
    });
    fill(list, items);
    input.setAttribute("aria-activedescendant", `choice-${active}`);
    items[active]?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    const mine = (latest = Promise.resolve(find(input.value)));
    active = 0;
    let [found, remark] = [[], input.value ? "Nothing matches." : ""];
    try {
      found = await mine;
    } catch (error) {
      remark = error.message;
    }
    if (mine !== latest) return;
    [choices, list.dataset.empty] = [found, remark];
    draw();
  }

  input.oninput = search;
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    // Enter may come before the answer to the last letter. It chooses from that answer.
    const at = active;
    if (!step) return close(latest.then((found) => found[at]?.[0] ?? Promise.reject(new Error("Nothing matches."))));
    active = Math.max(0, Math.min(choices.length - 1, active + step));
    draw();
  };
  dialog.oncancel = () => resolve(null);
  dialog.onclick = ({ target }) => target === dialog && close(null);
  byId("prompt").textContent = prompt;
  Object.assign(input, { value: "", placeholder });
  list.dataset.empty = "Searching…";
  draw();
  dialog.showModal();
  search();
  return promise;
}

function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}
