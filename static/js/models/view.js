// The Models view: the model list, and the details and evaluation of the selected model.

import { modelCatalog } from "../catalog.js";
import { bindAction, renderError } from "../components/actions.js";
import { createElement, getElement, renderChildren } from "../dom.js";
import { formatPercent } from "../format.js";
import { saveRoute } from "../navigation.js";
import { formatNameWithOwner } from "../session.js";
import { renderModelDetails } from "./detail.js";
import { renderEvaluation } from "./evaluation.js";
import { renderImportOptions } from "./import.js";
import { renderMistakes } from "./mistakes.js";
import {
  listRequest,
  reloadAndSelect,
  revealModelDetails,
  selectModel,
  startRendering,
  state,
  watchState,
} from "./state.js";

const errorElement = getElement("models-problem");

export const enterView = reloadAndSelect;

function render() {
  const { modelPage, model } = state;
  renderError(errorElement, state.listError);
  if (!model) return;
  renderChildren(getElement("model-list"), [modelPage, model], () => modelPage.items.map(createModelItem));
  getElement("more-models").hidden = !modelPage.next;
  getElement("model-page").hidden = false;
  renderModelDetails();
  renderImportOptions();
  renderEvaluation();
  renderMistakes();
}

function createModelItem(model) {
  function handleClick() {
    selectModel(model);
    revealModelDetails();
  }
  const attributes = {
    "aria-pressed": String(model.id === state.model.id),
    "data-key": model.id,
    onclick: handleClick,
  };
  const labels = [formatNameWithOwner(model), formatPercent(model.mnist_accuracy)].map((text) =>
    createElement("span", {}, text),
  );
  return createElement("li", {}, createElement("button", attributes, labels));
}

// The open cell is in the URL, so that the Back button restores it.
watchState(
  () => [state.model, state.datasetId, state.split, state.openCell, state.pendingParams],
  () => {
    const { model, datasetId: dataset, split, openCell: cell, pendingParams } = state;
    if (!pendingParams) saveRoute("models", { model: model.id, ...(cell && { dataset, split, cell }) });
  },
);
bindAction(getElement("more-models"), errorElement, () => {
  modelCatalog.extendLimit();
  return listRequest.sendRequest();
});
startRendering(render);
