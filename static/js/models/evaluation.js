// The selected model's accuracy, cost and confusion matrix on a data set.

import { getModelPath, postJson } from "../api.js";
import { onSubmit } from "../components/actions.js";
import { showFormErrors } from "../components/field-errors.js";
import { enableRovingTabindex } from "../components/keyboard-navigation.js";
import { renderMetrics } from "../components/metrics.js";
import { createElement, getElement, renderChildren, renderOnChange, setOptions } from "../dom.js";
import { DIGITS, formatCount, formatPercent } from "../format.js";
import { createLatestRequest } from "../latest-request.js";
import { parseNumber } from "../numbers.js";
import { state, updateState, watchState } from "./state.js";

const [form, table, errorElement] = [getElement("trial"), getElement("confusion"), getElement("evaluation-problem")];
const { dataset: datasetSelect, split: splitSelect, l2: l2Input } = form.elements;

const evaluationRequest = createLatestRequest({
  request(signal) {
    const body = { dataset: state.datasetId, split: state.split, l2: parseNumber("l2", state.l2Text) };
    return postJson(`${getModelPath(state.model.id)}/evaluate`, body, { signal });
  },
  onSuccess: (evaluation) => updateState({ evaluation }),
  onError: (evaluationError) => updateState({ evaluationError }),
});

export function renderEvaluation() {
  const { datasets, datasetId, evaluation, evaluationError, openCell } = state;
  const error = evaluationError ?? state.mistakesError;
  renderOnChange(datasetSelect, [datasets, datasetId], () => setOptions(datasetSelect, datasets, datasetId));
  renderOnChange(splitSelect, [state.split], () => (splitSelect.value = state.split));
  renderOnChange(errorElement, [error], () => showFormErrors(form, errorElement, error));
  getElement("evaluating").hidden = Boolean(evaluation || evaluationError);
  getElement("evaluation").hidden = !evaluation;
  if (!evaluation) return;
  const { accuracy, cost, confusion } = evaluation;
  renderMetrics(getElement("evaluation-figures"), {
    Accuracy: formatPercent(accuracy),
    Cost: cost.toFixed(6),
    Images: formatCount(confusion.flat().reduce((sum, count) => sum + count)),
  });
  renderChildren(table, [confusion], () => createConfusionRows(confusion));
  for (const button of table.querySelectorAll("button")) button.ariaPressed = button.dataset.cell === openCell;
  getElement("all-mistakes").hidden = !openCell;
}

function createConfusionRows(confusion) {
  const maxErrorCount = Math.max(1, ...confusion.flatMap((row, label) => row.toSpliced(label, 1)));
  function createCell(label, predicted) {
    const count = confusion[label][predicted];
    const attributes = {
      "aria-label": `${count} written as ${label} and read as ${predicted}`,
      class: label === predicted ? "right" : count === 0 && "none",
      style: { "--share": count / maxErrorCount },
      tabindex: label + predicted === 0 ? 0 : -1,
      "data-cell": `${label}${predicted}`,
      onclick: () => setOpenCell(`${label}${predicted}`),
    };
    return createElement("td", {}, createElement("button", attributes, count));
  }
  const createHeader = (digit, scope) => createElement("th", { scope }, digit);
  const rows = [
    [createElement("td"), DIGITS.map((digit) => createHeader(digit, "col"))],
    ...DIGITS.map((label) => [createHeader(label, "row"), DIGITS.map((predicted) => createCell(label, predicted))]),
  ];
  return rows.map((cells) => createElement("tr", {}, cells));
}

const setOpenCell = (openCell) => updateState({ openCell, pendingParams: null });

watchState(
  () => [state.model, state.datasetId, state.split, state.l2Text],
  () => {
    updateState({ evaluation: null, evaluationError: null });
    evaluationRequest.sendRequest();
  },
);
onSubmit(form, () => {});
form.addEventListener("change", ({ target }) =>
  updateState({
    datasetId: datasetSelect.value,
    isDatasetChosen: state.isDatasetChosen || target === datasetSelect,
    split: splitSelect.value,
    l2Text: l2Input.value,
    openCell: null,
    pendingParams: null,
  }),
);
getElement("all-mistakes").addEventListener("click", () => setOpenCell(null));
enableRovingTabindex(table, () => DIGITS.length);
