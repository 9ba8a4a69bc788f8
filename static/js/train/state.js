// The state of the Train view.

import { createStorageItem } from "../storage.js";
import { createStore } from "../store.js";

export const storedColors = createStorageItem("colours");

export const { state, updateState, watchState, startRendering } = createStore({
  isActive: false,
  loadError: null,
  presets: [],
  /** The JSON schema of each setting in the form, by name. */
  schemas: null,
  datasets: [],

  preset: null,
  /** The typed text of each setting that differs from the preset. */
  overrides: {},
  /** Replaced whenever the inputs must be rewritten. Has the `warning` about unknown URL parameters. */
  formReset: null,
  sweepSetting: "",
  sweepText: "",
  /** The latest successful response of POST /api/jobs/preview. It is outdated while there is a `previewError`. */
  preview: null,
  previewError: null,
  startError: null,

  jobPage: null,
  runsError: null,
  /** The jobs on the charts. The first is the focused one. */
  chartedIds: [],
  /** By id: the jobs that have been loaded, with their histories. */
  jobsById: new Map(),
  /** The loaded charted jobs. Keeps the previous ones until the focused job has loaded. */
  displayedJobs: [],
  /** A palette index by job id. */
  colors: storedColors.readValue() ?? {},

  firstLayerWeights: null,
  sketchPrediction: null,
  liveError: null,
  jobPreview: null,
  jobPreviewError: null,
  samples: null,
  samplesError: null,
  upload: null,
  gradientCheck: null,
  gradientError: null,
  homeworkKind: document.getElementById("homework-kind").value,
  homeworkResult: null,
});

export const getFocusedJob = () => state.displayedJobs[0];

/** Return the preview of the current settings, or null if they are invalid. */
export const getValidPreview = () => (state.previewError ? null : state.preview);
