// The Compare panel: every model's prediction for the same input.

import { postJson } from "../../api.js";
import { modelCatalog } from "../../catalog.js";
import { renderError } from "../../components/actions.js";
import { renderProbabilityBars } from "../../components/bars.js";
import { createTile } from "../../components/tile.js";
import { createElement, getElement, renderChildren } from "../../dom.js";
import { formatProbability } from "../../format.js";
import { createLatestRequest } from "../../latest-request.js";
import { describeRejection } from "../confidence.js";
import { getCurrentPage, getPanelPrediction, refreshRequest, state, updateState, watchState } from "../state.js";

const comparisonRequest = createLatestRequest({
  request: (signal) =>
    getPanelPrediction("compare") &&
    postJson("/api/compare", { ...getCurrentPage().input, model: state.modelId }, { signal }),
  onSuccess: (comparison) => updateState({ comparison, comparisonError: null }),
  onError: (comparisonError) => updateState({ comparisonError }),
});

export function renderPanel() {
  const isPretrained = ({ model }) => Boolean(modelCatalog.findItem(model)?.shipped);
  renderError(getElement("compare-problem"), state.comparisonError);
  renderChildren(getElement("rivals"), [state.comparison, state.characterIndex], () =>
    state.comparison?.items.toSorted((a, b) => isPretrained(b) - isPretrained(a)).map(createModelItem),
  );
}

/** Report the model's own probability, separately from the detector's contribution. */
function describeModelConfidence(character, modelName) {
  if (character.digit === null) return describeRejection(character, modelName);
  const suffix = character.chosen_by === "both" ? ", with the finder’s help" : "";
  return `${formatProbability(character.probabilities[character.digit])} for ${character.digit}${suffix}`;
}

function createModelItem({ name, text, digits }) {
  const character = digits[state.characterIndex] ?? digits.at(-1);
  const hint = createElement("p.hint", {}, character && describeModelConfidence(character, name));
  return createElement(
    "li",
    {},
    createElement("div", {}, createElement("h3", {}, name), createElement("p.text", {}, text), hint),
    createTile(character?.image, `What ${name} saw`),
    renderProbabilityBars(createElement("ol.bars.small", { "aria-label": `Probabilities of ${name}` }), character),
  );
}

watchState(
  () => [getPanelPrediction("compare")],
  () => refreshRequest(comparisonRequest),
);
