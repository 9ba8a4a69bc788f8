// The focused job's latest snapshot: its first layer's weights, and its prediction for a sketch.

import { getJson, getModelPath, postJson } from "../api.js";
import { renderError } from "../components/actions.js";
import { renderProbabilityBars } from "../components/bars.js";
import { Pad } from "../components/pad.js";
import { createSignedTile } from "../components/tile.js";
import { getElement, renderChildren, setText } from "../dom.js";
import { createLatestRequest } from "../latest-request.js";
import { createStorageItem } from "../storage.js";
import { getFocusedJob, state, updateState, watchState } from "./state.js";

const MAX_UNITS = 30;

const pad = new Pad(getElement("sketch"), () =>
  pad.isDrawing ? sketchRequest.scheduleRequest() : sketchRequest.sendRequest(),
);

const weightsRequest = createLatestRequest({
  request(signal) {
    const modelId = getSnapshotId();
    return modelId && getJson(`${getModelPath(modelId)}/weights`, { query: { layer: 1, limit: MAX_UNITS }, signal });
  },
  onSuccess: (firstLayerWeights) => updateState({ firstLayerWeights }),
  onError: handleError,
});

const sketchRequest = createLatestRequest({
  request(signal) {
    const model = getSnapshotId();
    return model && !pad.isBlank ? postJson("/api/predict", { ...pad.content, model }, { signal }) : null;
  },
  onSuccess: (sketchPrediction) => updateState({ sketchPrediction, liveError: null }),
  onError: handleError,
});

/** A 409 response means that the job has just failed and has no weights. Its status reports that. */
function handleError(liveError) {
  if (liveError.status !== 409) updateState({ liveError });
}

/** Return the model id of the focused job's weights, or null if it has none. */
function getSnapshotId() {
  const job = getFocusedJob();
  return job?.model || (job?.status === "running" && job.history.length) ? `job:${job.id}` : null;
}

export function renderLiveModel() {
  const { firstLayerWeights, sketchPrediction } = state;
  renderError(getElement("sketch-problem"), state.liveError);
  renderChildren(getElement("first-layer"), [firstLayerWeights], () =>
    firstLayerWeights?.items.map(({ image }) => createSignedTile(image)),
  );
  setText(getElement("sketch-answer"), sketchPrediction?.text ?? "");
  renderProbabilityBars(getElement("sketch-bars"), sketchPrediction?.digits.at(-1));
}

// Another job supersedes pending requests. A newer snapshot of the same job waits for them, or none might complete.
watchState(
  () => [getSnapshotId(), getFocusedJob()?.history.at(-1)?.step, getFocusedJob()?.model],
  ([previousId]) => {
    for (const request of [weightsRequest, sketchRequest]) {
      if (getSnapshotId() === previousId) request.scheduleRequest();
      else request.sendRequest();
    }
  },
);
pad.persistStrokes(createStorageItem("sketch"));
getElement("sketch-clear").addEventListener("click", () => pad.clearContent());
