// The state of the Draw view, and the values derived from it.

import { BLANK_CONTENT, Pad } from "../components/pad.js";
import { getElement } from "../dom.js";
import { saveRoute } from "../navigation.js";
import { parseRoute } from "../route.js";
import { createStorageItem } from "../storage.js";
import { createStore } from "../store.js";
import { findChangedPageKey, listPages } from "./pages/pages.js";

/** These panels need the response of /api/inspect. */
const INSPECTION_PANELS = ["network", "backprop", "steps", "evidence"];

/** `{ id, name }` of the model that was last chosen. */
export const storedModel = createStorageItem("model", "localStorage");
export const storedBackpropOptions = createStorageItem("backprop");
export const storedRoundIndex = createStorageItem("round");

export const { state, updateState, watchState, startRendering } = createStore({
  /** The pad's `{ strokes }`, `{ pixels }` or `{ files }`, with optional `changes`. */
  content: BLANK_CONTENT,
  isDrawing: false,
  /** Undefined selects the server's default. */
  modelId: parseRoute(location.hash).params.model ?? storedModel.readValue()?.id,
  models: [],
  modelNotice: "",
  modelListError: null,

  prediction: null,
  predictionError: null,
  /** Whether `prediction` belongs to an earlier input. */
  isPredictionStale: false,
  areBoxesVisible: false,
  /** An index into `prediction.digits`. One past the end selects the last. */
  characterIndex: 0,

  pageKey: null,
  /** For each file, an array with the latest result of each page. Updated in place. */
  pageResults: new WeakMap(),
  /** `{ row, column, scope }`, where `scope` identifies the page and its layout. */
  selectedCell: null,

  isCorrectionOpen: false,
  correctionTarget: null,
  savedCorrection: null,

  panel: null,
  /** The exports of inspector/panels.js, once loaded. */
  panelModules: null,
  selectedUnit: null,
  unitWeights: null,
  unitError: null,
  comparison: null,
  comparisonError: null,
  resizeComparison: null,
  resizeError: null,
  backpropOptions: storedBackpropOptions.readValue() ?? { stage: "forward", steps: 0 },
  /** Options to apply with the next prediction, which would otherwise reset them. */
  backpropOverrides: {},
  backpropResult: null,
  backpropError: null,
  corrections: null,
  correctionsError: null,
  deletedCorrections: [],
  roundIndex: storedRoundIndex.readValue() ?? 0,
  teachingJob: null,
  teachingReport: null,
});

/** Fires "move" for each point that extends the active stroke, which mutates `state.content` in place. */
export const strokeEvents = new EventTarget();

export const pad = new Pad(getElement("pad"), () => {
  const { content, isDrawing } = pad;
  if (isDrawing && content === state.content) return strokeEvents.dispatchEvent(new Event("move"));
  // Undo switches to the page that it affects.
  const changedKey = content.files === state.content.files && findChangedPageKey(content, state.content);
  updateState({ content, isDrawing, pageKey: changedKey || state.pageKey });
});

export const getPages = () => listPages(state);

export const getCurrentPage = (pages = getPages()) => pages.find(({ key }) => key === state.pageKey) ?? pages[0];

export const getCharacterIndex = () =>
  Math.max(0, Math.min(state.characterIndex, (state.prediction?.digits.length ?? 0) - 1));

export const selectCharacter = (characterIndex) => updateState({ characterIndex });

/** Return the body of POST /api/inspect for the current page. */
export const getInspectionBody = () => ({
  ...getCurrentPage().input,
  model: state.modelId,
  digit: state.characterIndex,
});

export const isInspecting = () => INSPECTION_PANELS.includes(state.panel);

/** Return the prediction if `panel` is open and can show it, and null otherwise. */
export function getPanelPrediction(panel) {
  const { prediction } = state;
  const isOpen = state.panelModules && state.panel === panel;
  const isUsable = isOpen && prediction?.digits.length && (!isInspecting() || prediction.layers);
  return isUsable ? prediction : null;
}

/** During a stroke, let the pending request finish, or no response would ever be shown. Otherwise abort it. */
export function refreshRequest(request) {
  if (state.isDrawing) request.scheduleRequest();
  else request.sendRequest();
}

export const saveDrawRoute = () => saveRoute("draw", { model: state.modelId, inside: state.panel });
