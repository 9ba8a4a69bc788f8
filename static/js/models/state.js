// The state of the Models view, and the request that loads its lists.

import { DEFAULT_MODEL_ID, loadUsableDatasets, modelCatalog } from "../catalog.js";
import { getElement } from "../dom.js";
import { createLatestRequest } from "../latest-request.js";
import { createStore } from "../store.js";

const DATASET_BY_IMAGE_SIDE = { 20: "ex4", 28: "mnist" };

export const { state, updateState, watchState, startRendering } = createStore({
  modelPage: null,
  datasets: [],
  listError: null,
  /** URL parameters to apply when the lists arrive. Any selection by the user meanwhile discards them. */
  pendingParams: null,

  model: null,
  isRenaming: false,
  changedImportOptions: [],

  datasetId: null,
  isDatasetChosen: false,
  split: "test",
  l2Text: "0",
  evaluation: null,
  evaluationError: null,
  /** The open cell of the confusion matrix, as label and prediction: "49". */
  openCell: null,
  mistakes: null,
  mistakesError: null,
});

export const listRequest = createLatestRequest({
  request: (signal) =>
    Promise.all([
      loadUsableDatasets(signal),
      modelCatalog.loadItems(signal, state.pendingParams?.model ?? state.model?.id),
    ]),
  onSuccess([datasets, modelPage]) {
    const findModel = (id) => modelPage.items.find((model) => model.id === id);
    updateState({ datasets, modelPage, listError: null });
    if (!state.pendingParams && findModel(state.model?.id)) return;
    const params = state.pendingParams ?? {};
    const model = findModel(params.model);
    selectModel(model ?? findModel(DEFAULT_MODEL_ID) ?? modelPage.items[0], model && params);
    if (params.model && !model) updateState({ listError: new Error("The model in this address is gone or locked.") });
  },
  onError: (listError) => updateState({ listError }),
});

/** Reload the lists, and then select what the URL parameters `params` name. */
export function reloadAndSelect(params) {
  updateState({ pendingParams: params });
  return listRequest.sendRequest();
}

export function selectModel(model, { dataset, split, cell } = {}) {
  const defaultId = state.isDatasetChosen ? state.datasetId : DATASET_BY_IMAGE_SIDE[model.side];
  const datasetIds = state.datasets.map(({ id }) => id);
  updateState({
    model,
    pendingParams: null,
    listError: null,
    isRenaming: false,
    changedImportOptions: [],
    datasetId: [dataset, defaultId].find((id) => datasetIds.includes(id)) ?? datasetIds[0],
    split: ["train", "test"].includes(split) ? split : state.split,
    openCell: /^\d\d$/.test(cell) ? cell : null,
  });
}

/** On a phone, the details are below the list. */
export function revealModelDetails() {
  const details = getElement("model-page");
  if (details.getBoundingClientRect().top > innerHeight / 3) details.scrollIntoView();
}
