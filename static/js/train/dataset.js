// The selected data set: its summary and sample images, and uploading and deleting data sets.

import { deleteResource, getDatasetPath, getJson, uploadDataset } from "../api.js";
import { loadUsableDatasets } from "../catalog.js";
import { bindAction, confirmDeletion, renderError, runAction } from "../components/actions.js";
import { renderDigitBars } from "../components/bars.js";
import { onFilesChosen } from "../components/file-input.js";
import { createTile } from "../components/tile.js";
import { createElement, getElement, renderChildren, renderOnChange, replaceChildren, setText } from "../dom.js";
import { DIGITS, formatCount } from "../format.js";
import { createLatestRequest } from "../latest-request.js";
import { canEdit, formatNameWithOwner, hasPermission } from "../session.js";
import { resetForm } from "./form.js";
import { state, updateState, watchState } from "./state.js";

const SAMPLES_PER_DIGIT = 3;

const [errorElement, uploadButton] = [getElement("data-problem"), getElement("upload")];

const datasetListRequest = createLatestRequest({
  request: loadUsableDatasets,
  onSuccess(datasets) {
    const trainable = datasets.filter(({ id }) => id !== "class"); // The class's handwriting is a test set only.
    updateState({ datasets: trainable.map((dataset) => ({ ...dataset, label: formatNameWithOwner(dataset) })) });
  },
  onError: (loadError) => updateState({ loadError }),
});

const samplesRequest = createLatestRequest({
  request(signal) {
    const dataset = getSelectedDataset();
    const fetchSamples = (digit) =>
      getJson(`${getDatasetPath(dataset.id)}/images`, { query: { digit, limit: SAMPLES_PER_DIGIT }, signal });
    return dataset && Promise.all(DIGITS.map(fetchSamples));
  },
  onSuccess: (samples) => samples && updateState({ samples, samplesError: null }),
  onError: (samplesError) => updateState({ samplesError }),
});

export const reloadDatasets = () => datasetListRequest.sendRequest();

const getSelectedDataset = () =>
  hasPermission("change") ? state.datasets.find(({ id }) => id === state.preview?.settings.dataset) : undefined;

export function renderDataset() {
  const [{ samples, upload }, dataset] = [state, getSelectedDataset()];
  renderError(errorElement, state.samplesError);
  getElement("uploading").hidden = !upload;
  setText(getElement("upload-stage"), upload?.text ?? "");
  getElement("upload-progress").value = upload?.fraction ?? 0;
  renderChildren(getElement("samples"), [samples], () => samples?.map(createSampleColumn));
  renderOnChange(getElement("data"), [dataset], () => dataset && renderDatasetSummary(dataset));
}

function renderDatasetSummary(dataset) {
  const { name, side, splits, counts, built_in, left_out } = dataset;
  const sizes = `${formatCount(splits.train)} images of ${side}×${side} pixels to learn from, and ${formatCount(splits.test)} to test on.`;
  replaceChildren(getElement("data-summary"), createElement("strong", {}, name), ` has ${sizes} The bars count both.`);
  setText(getElement("data-left-out"), left_out.length ? `Files that were left out: ${left_out.join(", ")}` : "");
  renderDigitBars(getElement("counts"), (digit) => ({
    fraction: counts[digit] / Math.max(...counts),
    text: formatCount(counts[digit]),
  }));
  getElement("delete-dataset").hidden = built_in || !canEdit(dataset);
}

const createSampleColumn = ({ items }) => createElement("div", {}, ...items.map(({ pixels }) => createTile(pixels)));

/** An undefined `id` selects the preset's data set. */
const selectDataset = (id) => resetForm({ preset: state.preset.id, ...state.overrides, dataset: id });

async function addDataset(files) {
  const reportProgress = (stage, fraction) => updateState({ upload: { text: `${stage} ${files[0].name}…`, fraction } });
  reportProgress("Sending", 0);
  const { id } = await uploadDataset(files, reportProgress).finally(() => updateState({ upload: null }));
  await reloadDatasets();
  selectDataset(id);
}

async function deleteDataset() {
  const { id, name } = getSelectedDataset(); // An upload may change the selection while the dialog is open.
  if (!(await confirmDeletion(name, "Its images are lost for good. Models that learned from it stay."))) return;
  await deleteResource(getDatasetPath(id));
  if (state.overrides.dataset === id) selectDataset(undefined);
  await reloadDatasets();
}

watchState(
  () => [getSelectedDataset()],
  () => samplesRequest.sendRequest(),
);
onFilesChosen(uploadButton, getElement("dataset-file"), (files) =>
  runAction(errorElement, () => addDataset(files), uploadButton),
);
bindAction(getElement("delete-dataset"), errorElement, deleteDataset);
