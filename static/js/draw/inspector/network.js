// The Network panel: the activations, and the weights of the selected unit.

import { getJson, getModelPath } from "../../api.js";
import { createSignedTile } from "../../components/tile.js";
import { createElement, getElement, renderChildren, renderOnChange } from "../../dom.js";
import { formatNumber } from "../../format.js";
import { createLatestRequest } from "../../latest-request.js";
import { state, updateState, watchState } from "../state.js";
import { Diagram } from "./diagram.js";
import { formatUnitName } from "./layer-row.js";

const diagram = new Diagram(getElement("diagram"), toggleUnit);

const weightsRequest = createLatestRequest({
  async request(signal) {
    if (!state.selectedUnit) return null;
    const { model, layer, unit, name } = state.selectedUnit;
    const response = await getJson(`${getModelPath(model)}/weights`, { query: { layer, unit, limit: 1 }, signal });
    return { ...response.items[0], description: response.description, name };
  },
  onSuccess: (unitWeights) => updateState({ unitWeights, unitError: null }),
  onError: (unitError) => updateState({ unitError }),
});

export function renderPanel({ layers }) {
  const { selectedUnit, unitWeights, unitError } = state;
  renderOnChange(diagram.element, [layers, selectedUnit], () => diagram.renderLayers(layers, selectedUnit));
  renderChildren(getElement("unit"), [unitWeights, unitError], () =>
    unitError ? createElement("p.problem", {}, unitError.message) : unitWeights && createUnitDetails(unitWeights),
  );
}

function createUnitDetails({ image, bias, description, name }) {
  const hint = createElement("p.hint", {}, `${description} Its bias is ${formatNumber(bias, 2)}.`);
  return [createSignedTile(image, `Weights of ${name}`), createElement("div", {}, createElement("h3", {}, name), hint)];
}

function toggleUnit({ layer, unit }) {
  const [{ model, layers }, current] = [state.prediction, state.selectedUnit];
  const name = `${formatUnitName(layers[layer], unit)} of layer ${layer}`;
  updateState({
    selectedUnit: layer === current?.layer && unit === current.unit ? null : { model, layer, unit, name },
  });
}

watchState(
  () => [state.prediction?.model],
  () => state.prediction && state.prediction.model !== state.selectedUnit?.model && updateState({ selectedUnit: null }),
);
watchState(
  () => [state.selectedUnit],
  () => weightsRequest.sendRequest(),
);
