// The Train view: the settings form, and the runs with their charts.

import { getJson, postJson } from "../api.js";
import { onSubmit, renderError, runAction } from "../components/actions.js";
import { getElement } from "../dom.js";
import { ConnectionError, ValidationError } from "../errors.js";
import { createLatestRequest } from "../latest-request.js";
import { saveRoute } from "../navigation.js";
import { hasPermission } from "../session.js";
import { addStartedJobs, reloadJobs } from "./charted-jobs.js";
import { renderComparison } from "./comparison.js";
import { renderCurves } from "./curves.js";
import { reloadDatasets, renderDataset } from "./dataset.js";
import { addServerErrors, parseFormParams, renderForm } from "./form.js";
import { renderGradientCheck } from "./gradient-check.js";
import { renderHomework } from "./homework.js";
import { renderLiveModel } from "./live-model.js";
import { renderRunDetails } from "./run-details.js";
import { renderRunList } from "./run-list.js";
import { buildSettings, parseSweepValues, reassignSweepErrors } from "./settings.js";
import { renderShare } from "./share.js";
import { startRendering, state, updateState, watchState } from "./state.js";
import { getSweepParams, parseSweepParams, renderSweep } from "./sweep.js";

/** Loads the form's description once, and applies the URL's parameters. `open` is the id of a card to expand. */
const enterRequest = createLatestRequest({
  async request(signal, { runs = "", vary, values, open, ...params }) {
    const { presets, schemas } = state.schemas ? state : await fetchFormDescription(signal);
    signal.throwIfAborted();
    updateState({
      ...{ presets, schemas, isActive: true, loadError: null, runsError: null },
      ...parseFormParams(params, presets),
      ...parseSweepParams({ vary, values }, schemas),
      chartedIds: hasPermission("change") ? [...new Set(runs.split(",").filter(Boolean))] : [],
    });
    await Promise.all([reloadDatasets(), reloadJobs()]);
    return open && getElement("train-view").querySelector(`details#${CSS.escape(open)}`);
  },
  onSuccess: (card) => card && Object.assign(card, { open: true }).scrollIntoView(),
  onError: (loadError) => updateState({ loadError }),
});

export const enterView = (params) => enterRequest.sendRequest(params);

export function leaveView() {
  enterRequest.abortRequest();
  updateState({ isActive: false });
}

async function fetchFormDescription(signal) {
  const [{ items }, openApi] = await Promise.all([
    getJson("/api/presets", { signal }),
    getJson("/openapi.json", { signal }),
  ]);
  // Rehearsal presets fine-tune an existing model, which only the Teach panel does.
  const presets = items.filter(({ settings }) => settings.augmentation !== "rehearsal");
  return { presets, schemas: openApi.components.schemas.Settings.properties };
}

function render() {
  renderError(getElement("train-problem"), state.loadError ?? state.runsError);
  renderHomework();
  if (!state.preset) return;
  getElement("data").hidden = getElement("live").hidden = !hasPermission("change");
  renderSweep();
  renderForm();
  renderRunDetails();
  renderCurves();
  renderComparison();
  renderLiveModel();
  renderRunList();
  renderDataset();
  renderGradientCheck();
  renderShare();
}

/** Return the new jobs: one, or one for each value of the sweep. */
async function submitJobs({ sweepSetting, sweepText, ...formState }) {
  const { settings, errors } = buildSettings(formState, sweepSetting);
  const sweep = sweepSetting ? parseSweepValues(formState.schemas, sweepSetting, sweepText) : { errors: [] };
  if (errors.length || sweep.errors.length) throw await addServerErrors([...errors, ...sweep.errors], settings);
  if (!sweepSetting) return [await postJson("/api/jobs", settings)];
  return (await postJson("/api/sweeps", { settings, vary: sweepSetting, values: sweep.values })).items;
}

async function startTraining() {
  const submitted = { ...state };
  try {
    addStartedJobs(await submitJobs(submitted));
  } catch (error) {
    if (error instanceof ConnectionError || !error.errors?.length) throw error;
    return updateState({ startError: new ValidationError(reassignSweepErrors(error.errors, submitted.sweepSetting)) });
  }
  updateState({ startError: null });
  await reloadJobs();
  // Scroll even if the card is visible now, because it grows when the metrics and weights arrive.
  getElement("run").scrollIntoView();
}

watchState(
  () => [state.preset, state.overrides, state.sweepSetting, state.sweepText],
  () => updateState({ startError: null }),
);
watchState(
  () => [state.preset, state.overrides, state.sweepSetting, state.sweepText, state.chartedIds],
  () =>
    saveRoute("train", {
      preset: state.preset.id,
      ...state.overrides,
      ...getSweepParams(),
      runs: state.chartedIds.join(","),
    }),
);
onSubmit(
  getElement("settings"),
  () => state.preset && runAction(getElement("settings-problem"), startTraining, getElement("start")),
);
startRendering(render);
