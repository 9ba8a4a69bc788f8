// The Backprop panel: one training step on the selected character, stage by stage.
//
// `state.backpropOptions` is persisted as `{ mark, model, label, loss, rate, stage, steps, untilRight, chosen }`.
// `mark` identifies the character's image, and `chosen` is the selected unit. The server defaults what is missing.

import { postJson } from "../../../api.js";
import { modelCatalog } from "../../../catalog.js";
import { onSubmit } from "../../../components/actions.js";
import { showFormErrors } from "../../../components/field-errors.js";
import { createElement, getElement, renderOnChange, replaceChildren, setText } from "../../../dom.js";
import { createLatestRequest } from "../../../latest-request.js";
import { parseNumber } from "../../../numbers.js";
import { getMostLikelyDigit } from "../../confidence.js";
import { predictionRequest } from "../../prediction.js";
import {
  getPanelPrediction,
  refreshRequest,
  state,
  storedBackpropOptions,
  updateState,
  watchState,
} from "../../state.js";
import { Diagram } from "../diagram.js";
import { formatUnitName } from "../layer-row.js";
import { renderOutcome } from "./outcome.js";
import { STAGES } from "./stages.js";

const [form, errorElement] = [getElement("backprop-form"), getElement("backprop-problem")];
const diagram = new Diagram(getElement("backprop-diagram"), (chosen) => changeOptions({ chosen }));

const stepRequest = createLatestRequest({
  async request(signal) {
    const [prediction, options] = [getPanelPrediction("backprop"), state.backpropOptions];
    if (!prediction) return null;
    const { model, label, loss, rate, steps, untilRight } = options;
    const body = {
      ...{ model, label, loss, steps, until_right: untilRight },
      ...getFocusedUnit(options, prediction.layers.length - 1),
      pixels: prediction.digits[prediction.selected].image,
      learning_rate: rate?.trim() ? parseNumber("learning_rate", rate) : null,
    };
    return { options, step: await postJson("/api/backpropagation", body, { signal }) };
  },
  onSuccess(backpropResult) {
    if (!backpropResult) return;
    const { options, step } = backpropResult;
    // During a stroke, the options may have been reset since this request was sent.
    const backpropOptions =
      options === state.backpropOptions ? { ...options, steps: step.steps, untilRight: false } : state.backpropOptions;
    storedBackpropOptions.writeValue(backpropOptions);
    updateState({ backpropOptions, backpropResult, backpropError: null });
  },
  onError: (backpropError) =>
    updateState({ backpropError, backpropOptions: { ...state.backpropOptions, untilRight: false } }),
});

/** A lesson's link may set the `label`, the `loss` with its `rate`, and the `stage`. */
export function enterPanel({ model, label, loss, rate, stage }) {
  const backpropOverrides = {
    ...(model && { model }),
    ...(/^\d$/.test(label) && { label: Number(label), steps: 0 }),
    ...(loss && { loss, rate, steps: 0 }),
    ...(Object.hasOwn(STAGES, stage) && { stage, chosen: null }),
  };
  updateState({ backpropOverrides });
  if (Object.keys(backpropOverrides).length) synchronizeOptions();
}

/** Reset the options that depend on the model or the character, apply the overrides, and request the step. */
function synchronizeOptions() {
  const prediction = getPanelPrediction("backprop");
  if (!prediction) return stepRequest.abortRequest();
  const [{ model }, character] = [prediction, prediction.digits[prediction.selected]];
  const mark = String(character.image);
  let { backpropOptions: options, backpropOverrides: overrides } = state;
  if (model !== options.model)
    options = { mark: options.mark, label: options.label, stage: options.stage, model, steps: 0 };
  if (mark !== options.mark) options = { ...options, mark, label: getMostLikelyDigit(character), steps: 0 };
  // The first prediction after a link may still be from the previous model.
  if (model === (overrides.model ?? model)) [options, overrides] = [{ ...options, ...overrides }, {}];
  updateState({ backpropOptions: options, backpropOverrides: overrides });
  refreshRequest(stepRequest);
}

function changeOptions(changes) {
  updateState({ backpropOptions: { ...state.backpropOptions, ...changes } });
  stepRequest.sendRequest();
}

function getFocusedUnit({ chosen, label, stage }, outputLayer) {
  const { defaultLayer, isOutputOnly } = STAGES[stage];
  if (chosen && (!isOutputOnly || chosen.layer === outputLayer)) return chosen;
  return defaultLayer < 0 ? { layer: outputLayer, unit: label } : { layer: defaultLayer };
}

export function renderPanel({ model }) {
  const { backpropOptions, backpropResult, backpropError } = state;
  getElement("softmax-choice").hidden = modelCatalog.findItem(model)?.loss !== "softmax_cross_entropy";
  getElement("until-right").ariaBusy = backpropOptions.untilRight ? "true" : null;
  renderOnChange(form, [backpropResult], () => backpropResult && renderStep(backpropResult));
  renderOnChange(errorElement, [backpropError], () => showFormErrors(form, errorElement, backpropError));
}

function renderStep({ step, options }) {
  const stage = STAGES[options.stage];
  const { label, loss, rate } = form.elements;
  [label.value, loss.value, form.elements.stage.value] = [step.label, step.loss, options.stage];
  rate.placeholder = step.learning_rate;
  if (rate !== document.activeElement) rate.value = options.rate ?? step.learning_rate;
  const equations = stage.getEquation(step).split(/ {3}(?!\()/);
  replaceChildren(getElement("equation"), ...equations.map((equation) => createElement("span", {}, equation)));
  setText(getElement("stage-text"), stage.getDescription(step));
  getElement("stepping").hidden = options.stage !== "update";
  renderOutcome(step);
  diagram.renderLayers(stage.getLayers(step), step.unit);
  replaceChildren(getElement("backprop-unit"), createUnitCalculation(step, stage));
}

function createUnitCalculation(step, stage) {
  const { layer, unit } = step.unit;
  const [tile, caption] = stage.createFigure?.(step) ?? [];
  const heading = createElement("h3", {}, `${formatUnitName(step.forward[layer], unit)} of layer ${layer}`);
  const lines = stage.getCalculation(step).map((line) => createElement("p.sum", {}, line));
  return [
    tile && createElement("figure", {}, tile, createElement("figcaption.hint", {}, caption)),
    createElement("div", {}, heading, lines),
  ];
}

watchState(() => [getPanelPrediction("backprop")], synchronizeOptions);
form.addEventListener("input", ({ target: { name, value } }) => {
  if (name === "label" && predictionRequest.isPending()) {
    updateState({ backpropOverrides: { ...state.backpropOverrides, label: Number(value) } });
  }
  // Steps taken with another label, loss or rate no longer apply.
  changeOptions(name === "stage" ? { stage: value } : { [name]: name === "label" ? Number(value) : value, steps: 0 });
});
onSubmit(form, () => changeOptions({ steps: state.backpropOptions.steps + 1 }));
getElement("until-right").addEventListener("click", () => changeOptions({ untilRight: true }));
getElement("start-again").addEventListener("click", () => changeOptions({ steps: 0, untilRight: false }));
