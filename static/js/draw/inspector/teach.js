// The Teach panel: collecting corrections, and fine-tuning the selected model on them.

import { deleteResource, postJson } from "../../api.js";
import { Catalog } from "../../catalog.js";
import { bindAction, renderError, runAction } from "../../components/actions.js";
import { createDeleteButton } from "../../components/delete-button.js";
import { openRound, resumeRound } from "../../components/round-dialog.js";
import { createTile } from "../../components/tile.js";
import { createElement, getElement, renderChildren, setText } from "../../dom.js";
import { ConnectionError } from "../../errors.js";
import { DIGITS, formatPlural } from "../../format.js";
import { followJob } from "../../jobs.js";
import { createLatestRequest } from "../../latest-request.js";
import { hasPermission } from "../../session.js";
import { createStorageItem } from "../../storage.js";
import { getSelectedModel, loadModel } from "../model-select.js";
import { state, storedRoundIndex, updateState, watchState } from "../state.js";
import { createTeachingReport, loadTeachingReport } from "./teaching-report.js";

const ROUND_DIGITS = Array(5).fill(DIGITS).flat();

const [errorElement, teachButton] = [getElement("teach-problem"), getElement("start-teaching")];
const correctionCatalog = new Catalog("/api/corrections", 50);
const storedJobId = createStorageItem("teaching");

const correctionsRequest = createLatestRequest({
  request: (signal) => correctionCatalog.loadItems(signal),
  onSuccess: (corrections) => updateState({ corrections, correctionsError: null }),
  onError: (correctionsError) => updateState({ correctionsError }),
});

/** The guided round saves every drawing as a correction. */
const guidedRound = {
  name: "teach",
  digitCount: ROUND_DIGITS.length,
  getRemainingDigits: () => ROUND_DIGITS.slice(state.roundIndex),
  async saveDrawing(content, label) {
    await postJson("/api/corrections", { ...content, label });
    updateState({ roundIndex: (state.roundIndex + 1) % ROUND_DIGITS.length });
    storedRoundIndex.writeValue(state.roundIndex);
  },
  onClose: reloadCorrections,
};

export function enterPanel() {
  reloadCorrections();
  const jobId = storedJobId.readValue();
  if (jobId) runAction(errorElement, () => followTeachingJob(jobId), teachButton);
  resumeRound(guidedRound);
}

async function reloadCorrections() {
  if (state.panel === "teach" && hasPermission("change")) await correctionsRequest.sendRequest();
}

export function renderPanel() {
  const [{ corrections, deletedCorrections }, model] = [state, getSelectedModel()];
  setText(teachButton, model ? `Teach “${model.name}”` : "Teach the model");
  teachButton.disabled = !(model && corrections?.splits.train);
  renderError(errorElement, state.correctionsError);
  renderTeachingStatus();
  if (!corrections) return;
  const count = corrections.splits.train + corrections.splits.test;
  getElement("collection").hidden = count === 0;
  getElement("no-corrections").hidden = count > 0;
  setText(getElement("collection-title"), `${formatPlural(count, "drawing")} collected`);
  getElement("more-corrections").hidden = !corrections.next;
  getElement("removed").hidden = !deletedCorrections.length;
  setText(getElement("removed-count"), `${formatPlural(deletedCorrections.length, "drawing")} removed.`);
  renderChildren(getElement("corrections"), [corrections], () => corrections.items.map(createCorrectionItem));
}

function renderTeachingStatus() {
  const { teachingJob: job, teachingReport: report, modelId } = state;
  const queuedText = job?.status === "queued" && `Waiting for its turn, at place ${job.place}…`;
  const statusText = job && (queuedText || "Learning your digits, and rehearsing its own…");
  Object.assign(getElement("teaching"), { hidden: !job || job.status === "succeeded", value: job?.progress ?? 0 });
  getElement("taught").classList.toggle("past", modelId !== report?.taughtModel.id);
  renderChildren(getElement("taught"), [statusText, report], () =>
    job ? createElement("p.hint", {}, statusText) : report && createTeachingReport(report),
  );
}

function createCorrectionItem(correction) {
  const { label, held_out, pixels } = correction;
  const deleteButton = createDeleteButton(`Remove this ${label}`, errorElement, () => deleteCorrection(correction));
  const caption = createElement("span", {}, createElement("strong", {}, label), deleteButton);
  return createElement("li", { class: held_out && "held-out" }, createTile(pixels), caption);
}

async function deleteCorrection(correction) {
  await deleteResource(`/api/corrections/${correction.id}`);
  updateState({ deletedCorrections: [...state.deletedCorrections, correction] });
  await reloadCorrections();
}

async function restoreLastCorrection() {
  const correction = state.deletedCorrections.at(-1);
  const { label, held_out, pixels, drawing } = correction;
  await postJson("/api/corrections", { ...(drawing ?? { pixels }), label, held_out });
  updateState({ deletedCorrections: state.deletedCorrections.filter((other) => other !== correction) });
  await reloadCorrections();
}

async function startTeachingJob() {
  const model = getSelectedModel();
  const name = `${model.name.replace(/, taught( \(\d+\))?$/, "").slice(0, 90)}, taught`;
  const { id } = await postJson("/api/jobs", { start_from: model.id, dataset: "corrections", name });
  storedJobId.writeValue(id);
  await followTeachingJob(id);
}

async function followTeachingJob(id) {
  updateState({ teachingJob: { progress: 0 }, teachingReport: null });
  try {
    const job = await followJob(id, (teachingJob) => updateState({ teachingJob }));
    if (job.status !== "succeeded" || !job.model) throw new Error(job.error ?? "Teaching was cancelled.");
    await loadModel(job.model);
    updateState({ teachingReport: await loadTeachingReport(job) });
    storedJobId.writeValue(undefined);
  } catch (error) {
    // A reload also fails pending requests with a ConnectionError. The stored id lets `enterPanel` resume.
    if (!(error instanceof ConnectionError)) storedJobId.writeValue(undefined);
    throw error;
  } finally {
    updateState({ teachingJob: null });
  }
}

watchState(() => [state.savedCorrection], reloadCorrections);
bindAction(getElement("bring-back"), errorElement, restoreLastCorrection);
bindAction(teachButton, errorElement, startTeachingJob);
bindAction(getElement("more-corrections"), errorElement, () => {
  correctionCatalog.extendLimit();
  return reloadCorrections();
});
getElement("start-round").addEventListener("click", () => openRound(guidedRound));
