// The list of runs, in which one is focused and others can be added to the charts.

import { deleteResource, getJobPath } from "../api.js";
import { getDisplayName } from "../catalog.js";
import { bindAction, confirmDeletion } from "../components/actions.js";
import { createSwatch } from "../components/chart.js";
import { createDeleteButton } from "../components/delete-button.js";
import { createElement, getElement, renderList } from "../dom.js";
import { formatImageCount, formatPercent, formatTimestamp } from "../format.js";
import { canEdit, formatNameWithOwner } from "../session.js";
import { jobCatalog, reloadJobs, removeFromCharts } from "./charted-jobs.js";
import { STATUS_LABELS } from "./run-details.js";
import { state, updateState } from "./state.js";

const errorElement = getElement("train-problem");

export function renderRunList() {
  // A charted job is more recent than its summary, and may lie beyond the loaded pages.
  const jobs = new Map([...(state.jobPage?.items ?? []).map((job) => [job.id, job]), ...state.jobsById]);
  getElement("earlier").hidden = !jobs.size;
  getElement("more-runs").hidden = !state.jobPage?.next;
  renderList(getElement("runs"), [...jobs.values()].map(describeRun), createRunItem);
}

/** Return only what the row shows, so that it is not rebuilt for each history point. */
function describeRun(job) {
  const { id, created, status, place, test_accuracy, test_images, settings } = job;
  const isScored = status === "succeeded" && test_accuracy != null;
  const testSet = isScored
    ? ` · on ${formatImageCount(test_images, "test")} of ${getDisplayName(settings.dataset)}`
    : "";
  return {
    id,
    name: formatNameWithOwner(job),
    subtitle: formatTimestamp(created) + testSet,
    outcome: isScored ? formatPercent(test_accuracy) : place ? `Place ${place}` : STATUS_LABELS[status],
    color: state.chartedIds.includes(id) ? state.colors[id] : null,
    isEditable: canEdit(job),
  };
}

function createRunItem({ id, name, subtitle, outcome, color, isEditable }) {
  const isCharted = color !== null;
  const checkbox = createElement("input", {
    type: "checkbox",
    checked: isCharted,
    "data-key": `draw ${id}`,
    "aria-label": `Chart ${name}`,
    onclick: () => toggleRun(id),
  });
  const focusAttributes = { "data-key": `focus ${id}`, onclick: () => focusRun(id) };
  const deleteAttributes = { "data-key": `delete ${id}`, disabled: !isEditable };
  return createElement(
    "li",
    {},
    createElement("label", {}, checkbox),
    createElement("button.name", focusAttributes, `${name} `, createElement("small", {}, subtitle)),
    isCharted && createSwatch({ color }),
    createElement("span.hint", {}, outcome),
    createDeleteButton(`Delete ${name}`, errorElement, () => deleteRun(id, name), deleteAttributes),
  );
}

/** Focusing a charted run keeps the others on the charts. Any other run replaces them. */
function focusRun(id) {
  updateState({ chartedIds: state.chartedIds.includes(id) ? [...new Set([id, ...state.chartedIds])] : [id] });
}

function toggleRun(id) {
  if (state.chartedIds.includes(id)) removeFromCharts(id);
  else updateState({ chartedIds: [...state.chartedIds, id] });
}

async function deleteRun(id, name) {
  if (!(await confirmDeletion(name, "Its curves are lost for good. A model that it made stays."))) return;
  removeFromCharts(id);
  await deleteResource(getJobPath(id));
  await reloadJobs();
}

bindAction(getElement("more-runs"), errorElement, () => {
  jobCatalog.extendLimit();
  return reloadJobs();
});
