import { createElement, renderList } from "../dom.js";

/** Show `{ label: text }` in a description list. Entries with a falsy text are omitted. */
export function renderMetrics(list, metrics) {
  const entries = Object.entries(metrics).filter(([, text]) => text);
  renderList(list, entries, ([label, text]) =>
    createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, text)),
  );
}
