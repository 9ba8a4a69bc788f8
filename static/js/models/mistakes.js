// The gallery of misclassified images, or of the images in one cell of the confusion matrix.

import { getJson, getModelPath } from "../api.js";
import { createTile } from "../components/tile.js";
import { createElement, getElement, renderChildren, renderOnChange, setText } from "../dom.js";
import { pad } from "../draw/state.js";
import { formatPlural, formatProbability } from "../format.js";
import { createLatestRequest } from "../latest-request.js";
import { formatRoute } from "../route.js";
import { state, updateState, watchState } from "./state.js";

const PAGE_SIZE = 20;

/** Loads the next page, and appends it to `state.mistakes`. */
const mistakesRequest = createLatestRequest({
  async request(signal) {
    const { model, evaluation, datasetId: dataset, split, openCell, mistakes } = state;
    if (!evaluation) return null;
    const query = {
      dataset,
      split,
      label: openCell?.[0],
      answer: openCell?.[1],
      offset: mistakes?.next,
      limit: PAGE_SIZE,
    };
    const page = await getJson(`${getModelPath(model.id)}/mistakes`, { query, signal });
    return { ...page, items: [...(mistakes?.items ?? []), ...page.items] };
  },
  onSuccess: (mistakes) => updateState({ mistakes, mistakesError: null }),
  onError: (mistakesError) => updateState({ mistakesError }),
});

export function renderMistakes() {
  const { evaluation, openCell, mistakes } = state;
  const summary = mistakes?.total
    ? `${formatPlural(mistakes.total, "image")}, the most confident first. Select one to send it to Draw.`
    : "There are none.";
  setText(getElement("gallery-hint"), mistakes ? summary : "Looking for them…");
  getElement("more-mistakes").hidden = !mistakes?.next;
  renderChildren(getElement("mistakes"), [mistakes], () => mistakes?.items.map(createMistakeItem));
  renderOnChange(getElement("gallery-title"), [evaluation, openCell], (title) => {
    setText(title, openCell ? `Written as ${openCell[0]}, read as ${openCell[1]}` : "Most confident mistakes");
    if (evaluation && openCell) title.scrollIntoView({ block: "nearest" });
  });
}

function createMistakeItem({ label, answer, confidence, pixels }) {
  function openInDrawView() {
    pad.pushContent({ pixels });
    location.hash = formatRoute("draw", { model: state.model.id });
  }
  const attributes = { onclick: openInDrawView, title: `Written as ${label}, read as ${answer}` };
  const caption = [createElement("strong", {}, `${label}→${answer}`), " ", formatProbability(confidence)];
  return createElement("li", {}, createElement("button", attributes, createTile(pixels), caption));
}

watchState(
  () => [state.evaluation, state.openCell],
  () => {
    updateState({ mistakes: null, mistakesError: null });
    mistakesRequest.sendRequest();
  },
);
getElement("more-mistakes").addEventListener("click", () => mistakesRequest.sendRequest());
