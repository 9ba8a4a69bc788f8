// Loading jobs: the list of summaries, and the event stream of each job on the charts.

import { Catalog } from "../catalog.js";
import { followJob, isJobActive } from "../jobs.js";
import { createLatestRequest } from "../latest-request.js";
import { hasPermission } from "../session.js";
import { assignColors } from "./series.js";
import { state, storedColors, updateState, watchState } from "./state.js";

const LIST_POLL_INTERVAL_MS = 2000;

export const jobCatalog = new Catalog("/api/jobs", 5);
/** An AbortController for each followed job, by id. */
const subscriptions = new Map();

const jobListRequest = createLatestRequest({
  request: (signal) => (hasPermission("change") ? jobCatalog.loadItems(signal) : null),
  onSuccess: (jobPage) => updateState({ jobPage }),
  onError: (runsError) => updateState({ runsError }),
});

export const reloadJobs = () => jobListRequest.sendRequest();

export const removeFromCharts = (id) => updateState({ chartedIds: state.chartedIds.filter((other) => other !== id) });

export function addStartedJobs(jobs) {
  updateState({
    chartedIds: jobs.map(({ id }) => id),
    jobsById: new Map(jobs.map((job) => [job.id, job])),
    runsError: null,
  });
}

async function subscribeToJob(id) {
  const controller = new AbortController();
  subscriptions.set(id, controller);
  try {
    await followJob(id, (job) => updateState({ jobsById: new Map(state.jobsById).set(id, job) }), controller.signal);
  } catch (error) {
    if (controller.signal.aborted) return;
    removeFromCharts(id);
    const message = "A run that was on the charts is gone: it was deleted, or is on another server.";
    updateState({ runsError: error.status === 404 ? new Error(message) : error });
  }
}

function synchronizeSubscriptions() {
  const ids = state.isActive ? state.chartedIds : [];
  for (const [id, controller] of subscriptions) {
    if (ids.includes(id)) continue;
    controller.abort();
    subscriptions.delete(id);
  }
  ids.filter((id) => !subscriptions.has(id)).forEach(subscribeToJob);
  const listedIds = state.jobPage?.items.map(({ id }) => id) ?? [];
  updateState({
    jobsById: new Map([...state.jobsById].filter(([id]) => state.chartedIds.includes(id))),
    colors: assignColors(state.colors, state.chartedIds, listedIds),
  });
  storedColors.writeValue(state.colors);
}

watchState(() => [state.chartedIds, state.isActive], synchronizeSubscriptions);
watchState(
  () => [state.chartedIds, state.jobsById],
  () => {
    const jobs = state.chartedIds.map((id) => state.jobsById.get(id));
    if (!jobs.length || jobs[0]) updateState({ displayedJobs: jobs.filter(Boolean) });
  },
);
setInterval(
  () => state.isActive && state.jobPage?.items.some(isJobActive) && jobListRequest.scheduleRequest(),
  LIST_POLL_INTERVAL_MS,
);
