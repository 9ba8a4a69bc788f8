// The prediction for a naively resized input, beside that for the preprocessed one.

import { postJson } from "../../api.js";
import { renderError } from "../../components/actions.js";
import { createTile } from "../../components/tile.js";
import { createElement, getElement, renderChildren } from "../../dom.js";
import { formatProbability } from "../../format.js";
import { createLatestRequest } from "../../latest-request.js";
import { getMostLikelyDigit } from "../confidence.js";
import { getPanelPrediction, pad, refreshRequest, state, updateState, watchState } from "../state.js";

const SIDE = 28;
const TITLES = ["Merely resized", "Prepared"];

const comparisonRequest = createLatestRequest({
  async request(signal) {
    if (!isComparable()) return null;
    const { model, digits, picture } = state.prediction;
    const inputs = [await resizeInput(picture), digits[0].image].map((pixels) => ({ pixels, model }));
    const { results } = await postJson("/api/predict/batch", { inputs }, { signal });
    return results.map((result, index) => ({ pixels: inputs[index].pixels, character: result.digits?.[0] }));
  },
  onSuccess: (resizeComparison) => updateState({ resizeComparison, resizeError: null }),
  onError: (resizeError) => updateState({ resizeError }),
});

/** The comparison needs a single character that is not preprocessed already. */
const isComparable = () => getPanelPrediction("steps")?.digits.length === 1 && !state.content.pixels;

export function renderResizeComparison() {
  getElement("resized").hidden = !isComparable();
  renderError(getElement("resized-problem"), state.resizeError);
  renderChildren(getElement("resized-pair"), [state.resizeComparison], () =>
    state.resizeComparison?.map(createResultItem),
  );
}

/** Return `picture`, or else the pad, as a 28×28 matrix in which ink is 1. */
async function resizeInput(picture) {
  const image = picture && createElement("img", { src: picture.url });
  await image?.decode();
  const context = createElement("canvas", { width: SIDE, height: SIDE }).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(image ?? pad.canvas, 0, 0, SIDE, SIDE);
  const { data } = context.getImageData(0, 0, SIDE, SIDE);
  const levels = Array.from({ length: SIDE * SIDE }, (_, index) => data[4 * index + (image ? 1 : 3)] / 255);
  const hasLightBackground = image && levels.toSorted((a, b) => a - b)[levels.length / 2] > 0.5;
  const ink = levels.map((level) => (hasLightBackground ? 1 - level : level));
  return Array.from({ length: SIDE }, (_, row) => ink.slice(SIDE * row, SIDE * (row + 1)));
}

function createResultItem({ pixels, character }, index) {
  const summary = [
    createElement("h3", {}, TITLES[index]),
    createElement("p.text", {}, character ? getMostLikelyDigit(character) : "–"),
    character && createElement("p.hint", {}, `${formatProbability(character.confidence)} sure`),
  ];
  return createElement("li", {}, createElement("div", {}, summary), createTile(pixels, TITLES[index]));
}

watchState(
  () => [getPanelPrediction("steps")],
  () => refreshRequest(comparisonRequest),
);
