// An editor for a network's convolutions. It behaves like an input whose `value` is the list of stages as JSON.

import { createElement, createIcon, replaceChildren } from "../dom.js";
import { DEFAULT_CONVOLUTION, parseConvolutions } from "./settings.js";

const NUMERIC_LABELS = { channels: "Maps", size: "Size", stride: "Stride", padding: "Padding" };

export function createConvolutionEditor(attributes) {
  const editor = createElement("fieldset.stack.tight.convolutions", attributes);
  let stages = [];

  function setStages(newStages) {
    const hasRowCountChanged = newStages.length !== stages.length;
    stages = newStages;
    if (hasRowCountChanged) renderRows();
    editor.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function createInput(index, name, inputAttributes) {
    function handleInput(event) {
      event.stopPropagation();
      const { checked, value } = event.target;
      setStages(stages.with(index, { ...stages[index], [name]: name === "pool" ? checked : value && Number(value) }));
    }
    return createElement("input", {
      ...inputAttributes,
      oninput: handleInput,
      "data-key": `${name} ${index}`,
      "data-part": name,
    });
  }

  function createRow(stage, index) {
    const createNumberField = ([name, label]) =>
      createElement(
        "label",
        {},
        label,
        createInput(index, name, { type: "number", min: name === "padding" ? 0 : 1, value: stage[name] }),
      );
    // The key moves the focus to the add button once this row is removed.
    const removeAttributes = { type: "button", "aria-label": `Remove convolution ${index + 1}`, "data-key": "add" };
    const onclick = () => setStages(stages.toSpliced(index, 1));
    return createElement(
      "div.convolution-row",
      { role: "group", "aria-label": `Convolution ${index + 1}` },
      Object.entries(NUMERIC_LABELS).map(createNumberField),
      createElement("label", {}, "Pool", createInput(index, "pool", { type: "checkbox", checked: stage.pool })),
      createElement("button.button.quiet", { ...removeAttributes, onclick }, createIcon("trash")),
    );
  }

  function renderRows() {
    const onclick = () => setStages([...stages, { ...DEFAULT_CONVOLUTION, pool: !stages.length }]);
    const addButton = createElement("button.link", { type: "button", "data-key": "add", onclick }, "Add a convolution");
    replaceChildren(editor, stages.map(createRow), addButton);
  }

  renderRows();
  return Object.defineProperty(editor, "value", {
    get: () => JSON.stringify(stages),
    set(text) {
      if (text === editor.value) return;
      try {
        stages = parseConvolutions(text);
      } catch {
        stages = []; // The form reports the error.
      }
      renderRows();
    },
  });
}
