// The requests that keep the predictions in step with the pad's content and the model.

import { postJson, sleep, uploadFiles } from "../api.js";
import { BLANK_CONTENT } from "../components/pad.js";
import { ConnectionError } from "../errors.js";
import { createLatestRequest } from "../latest-request.js";
import { reloadModelsIfMissing } from "./model-select.js";
import { recordPageResult } from "./pages/pages.js";
import {
  getCurrentPage,
  getInspectionBody,
  getPages,
  isInspecting,
  state,
  strokeEvents,
  updateState,
  watchState,
} from "./state.js";

const LAST_CHARACTER_INDEX = 999; // No input has more characters.
const MAX_FILE_MEGABYTES = 32;
const BUSY_RETRY_MS = 1000;

export const predictionRequest = createLatestRequest({
  request(signal) {
    const { file, prediction, input } = getCurrentPage();
    if (state.content === BLANK_CONTENT || (file && !prediction)) return null;
    if (isInspecting()) return postJson("/api/inspect", getInspectionBody(), { signal });
    return file ? prediction : postJson("/api/predict", { ...input, model: state.modelId, images: true }, { signal });
  },
  onSuccess: (prediction) => setPrediction(prediction, null),
  onError(error) {
    setPrediction(null, error);
    reloadModelsIfMissing(error);
  },
});

/** Predicts the pages of files one at a time. Each result changes the next pending page, which triggers a request. */
const pageRequest = createLatestRequest({
  async request(signal) {
    const page = getNextPendingPage();
    return page && { page, outcome: await predictPage(page, signal) };
  },
  onSuccess(response) {
    if (!response) return;
    recordPageResult(state.pageResults, response.page, response.outcome);
    updateState();
    reloadModelsIfMissing(response.outcome.error);
  },
  onError() {}, // A lost connection. Reconnection reloads the model list, which retries.
});

function setPrediction(prediction, predictionError) {
  updateState({ prediction, predictionError, isPredictionStale: state.isDrawing, areBoxesVisible: true });
}

function getNextPendingPage() {
  const pages = getPages();
  return [getCurrentPage(pages), ...pages].find(({ isPending }) => isPending);
}

/** Return `{ response }` or `{ error }`. Retries while the server is busy. */
async function predictPage({ file, input: { image, ...options } }, signal) {
  const fields = { ...options, model: state.modelId, images: true };
  while (true) {
    try {
      // The server would reject it too, but only after the upload.
      if (image.size > MAX_FILE_MEGABYTES * 2 ** 20)
        throw new Error(`A file may have at most ${MAX_FILE_MEGABYTES} MB.`);
      return { response: await uploadFiles("/api/predict", [await loadFileContent(file)], fields, { signal }) };
    } catch (error) {
      if (error instanceof ConnectionError) throw error;
      if (error.status !== 503) return { error };
      await sleep(BUSY_RETRY_MS);
    }
  }
}

/** Copy the file into memory. Uploading a moved file or a directory would fail like a lost connection. */
async function loadFileContent(file) {
  try {
    if (file.blob instanceof File) file.blob = new Blob([await file.blob.arrayBuffer()]);
    return file.blob;
  } catch {
    throw new Error("It cannot be opened. If it is a folder, give the files in it.");
  }
}

/** Table edits change `state.content`, but none of these. */
function getInputDependencies() {
  const { file, input } = getCurrentPage();
  return [file, input.strokes, input.pixels, input.page, input.rotation, input.region];
}

watchState(getInputDependencies, ([previousFile, previousStrokes]) => {
  const { isDrawing, content, prediction, areBoxesVisible } = state;
  updateState({
    prediction: content.files || previousFile ? null : prediction,
    isPredictionStale: true,
    // A further stroke keeps the boxes until new ones arrive, and selects the character being written.
    areBoxesVisible: areBoxesVisible && isDrawing && Boolean(previousStrokes),
    characterIndex: isDrawing ? LAST_CHARACTER_INDEX : 0,
  });
});
watchState(
  () => {
    const { file, prediction } = getCurrentPage();
    const inspectedIndex = isInspecting() && state.characterIndex;
    return [...getInputDependencies(), file && prediction, state.modelId, state.isDrawing, inspectedIndex];
  },
  () => predictionRequest.sendRequest(),
);
watchState(
  () => {
    const page = getNextPendingPage();
    return [page?.file, page?.key, page?.requestKey];
  },
  () => pageRequest.sendRequest(),
);
// The model list is reloaded on entering the view and on reconnection, when earlier requests may have failed.
watchState(
  () => [state.models],
  () => [predictionRequest, pageRequest].forEach((request) => request.scheduleRequest()),
);
strokeEvents.addEventListener("move", predictionRequest.scheduleRequest);
