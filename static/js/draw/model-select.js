// Model selection. The choice persists across visits, and a notice appears if that model no longer exists.

import { DEFAULT_MODEL_ID, modelCatalog } from "../catalog.js";
import { getElement, renderOnChange, setOptions, setText } from "../dom.js";
import { createLatestRequest } from "../latest-request.js";
import { formatNameWithOwner } from "../session.js";
import { saveDrawRoute, state, storedModel, updateState } from "./state.js";

const select = getElement("model");

const modelListRequest = createLatestRequest({
  request: (signal) => modelCatalog.loadItems(signal, state.modelId),
  onSuccess({ items }) {
    const [{ modelId }, stored] = [state, storedModel.readValue()];
    const model = items.find(({ id }) => id === modelId);
    updateState({ models: items, modelId: model?.id, modelListError: null });
    saveDrawRoute();
    if (!modelId) return;
    const name = stored?.id === modelId ? `“${stored.name}”` : "in this address";
    const notice = `The model ${name} is gone or locked, so “${DEFAULT_MODEL_ID}” reads instead.`;
    updateState({ modelNotice: model ? "" : notice });
    saveSelectedModel(model);
  },
  onError: (modelListError) => updateState({ modelListError }),
});

export const getSelectedModel = () => state.models.find(({ id }) => id === (state.modelId ?? DEFAULT_MODEL_ID));

/** Select `modelId`, and reload the model list to check that it exists. */
export function loadModel(modelId) {
  updateState({ modelId });
  return modelListRequest.sendRequest();
}

/** A 404 response may mean that the model was deleted in another tab. */
export function reloadModelsIfMissing(error) {
  if (error?.status === 404 && state.modelId) modelListRequest.sendRequest();
}

export function renderModelSelect() {
  renderOnChange(select, [state.models, state.modelId], () => {
    const options = state.models.map((model) => ({ id: model.id, name: formatNameWithOwner(model) }));
    setOptions(select, options, getSelectedModel()?.id ?? DEFAULT_MODEL_ID);
  });
  setText(getElement("model-notice"), state.modelNotice);
}

const saveSelectedModel = (model) => storedModel.writeValue(model && { id: model.id, name: model.name });

select.addEventListener("change", () => {
  updateState({ modelId: select.value, modelNotice: "" });
  saveSelectedModel(getSelectedModel());
  saveDrawRoute();
  if (modelListRequest.isPending()) modelListRequest.sendRequest(); // The pending list may not include this model.
});
