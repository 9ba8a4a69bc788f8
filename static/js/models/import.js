// Importing weights. Changing an inferred import option creates a second model, so that the two can be compared.

import { fetchFile, getModelPath, uploadFiles } from "../api.js";
import { onSubmit, runAction } from "../components/actions.js";
import { onFilesChosen, onFilesDropped } from "../components/file-input.js";
import { createElement, getElement, renderChildren } from "../dom.js";
import { listRequest, reloadAndSelect, revealModelDetails, state, updateState } from "./state.js";

const [optionsForm, copyButton, importButton] = [
  getElement("choices"),
  getElement("choose-otherwise"),
  getElement("import"),
];

export function renderImportOptions() {
  const { choices } = state.model;
  getElement("open-choices").hidden = !choices.length;
  copyButton.disabled = !state.changedImportOptions.length;
  renderChildren(getElement("choice-fields"), [state.model], () => choices.map(createOptionField));
}

function createOptionField({ name, title, value, options }) {
  const optionElements = Object.entries(options).map(([id, label]) => new Option(label, id, false, id === value));
  return createElement("label.choice", {}, title, createElement("select", { name }, optionElements));
}

/** `choose` is a list of "name=value" import options. */
async function importModel(files, choose) {
  const { id } = await uploadFiles("/api/models", files, { choose });
  if (state.isRenaming) return listRequest.sendRequest(); // Keep the model that is being renamed selected.
  await reloadAndSelect({ model: id });
  getElement("model-name").focus({ preventScroll: true });
  getElement("model-name").scrollIntoView({ block: "nearest" }); // The page may be scrolled past it.
  revealModelDetails();
}

async function copyWithChangedOptions() {
  const { model, changedImportOptions } = state;
  const { blob } = await fetchFile(`${getModelPath(model.id)}/file`);
  await importModel([blob], changedImportOptions);
}

const handleFiles = (files) => runAction(getElement("import-problem"), () => importModel(files), importButton);

onFilesChosen(importButton, getElement("weights-file"), handleFiles);
onFilesDropped(getElement("models-view"), handleFiles);
optionsForm.addEventListener("change", () => {
  const changed = state.model.choices.filter(({ name, value }) => optionsForm.elements[name].value !== value);
  updateState({ changedImportOptions: changed.map(({ name }) => `${name}=${optionsForm.elements[name].value}`) });
});
onSubmit(optionsForm, () => runAction(getElement("choices-problem"), copyWithChangedOptions, copyButton));
