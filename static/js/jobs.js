// Following a training job through its event stream.
//
// A stream stays open only while it holds a lease. Otherwise it is closed once it has delivered the new points, and is
// reopened after an interval with Last-Event-ID. The same loop recovers from a lost connection or a server restart.

import { getJobPath, getJson, sendRequest, sleep } from "./api.js";
import { ConnectionError } from "./errors.js";
import { createEventParser } from "./event-stream.js";
import { createStreamLease } from "./stream-lease.js";

const UPDATE_INTERVAL_MS = 200;
const REOPEN_INTERVAL_MS = 2000;
const REPLAY_TIMEOUT_MS = 2000;

export const isJobActive = (job) => job.status === "queued" || job.status === "running";

export const isFullBatch = ({ optimizer }) => optimizer === "tnc" || optimizer === "lbfgs";

/** Return `job` with an event applied. A job resumed from a checkpoint repeats steps, which replace the old ones. */
export function applyJobEvent(job, type, payload) {
  if (type === "status" || type === "end") return { ...payload, history: job.history };
  if (type !== "message") return job;
  const keptCount = job.history.findLastIndex(({ step }) => step < payload.step) + 1;
  return { ...job, ...payload, history: job.history.toSpliced(keptCount, Infinity, payload) };
}

/** Call `onUpdate(job)` until the job has ended, and return it. Rejects on a 4xx response or when `signal` aborts. */
export async function followJob(id, onUpdate, signal) {
  const cursor = { job: { history: [] }, hasEnded: false };
  let streamController;
  signal?.addEventListener("abort", () => streamController?.abort());
  while (true) {
    signal?.throwIfAborted();
    try {
      streamController = new AbortController();
      if (!cursor.hasEnded) await readJobEvents(id, cursor, onUpdate, streamController);
      if (cursor.hasEnded) {
        // A 204 response has no summary, and the stream of a deleted job ends as if it had been cancelled.
        const isFinal = ["succeeded", "failed"].includes(cursor.job.status);
        const job = isFinal ? cursor.job : await getJson(getJobPath(id), { signal });
        signal?.throwIfAborted();
        onUpdate(job);
        return job;
      }
    } catch (error) {
      if (!(error instanceof ConnectionError || error.status >= 500)) throw error;
    }
    await sleep(REOPEN_INTERVAL_MS);
  }
}

/** Open the stream once, and advance `cursor` until the stream ends or may not stay open. `controller` closes it. */
async function readJobEvents(id, cursor, onUpdate, controller) {
  const { signal } = controller;
  const lastStep = cursor.job.history.at(-1)?.step;
  const headers = lastStep === undefined ? {} : { "Last-Event-ID": lastStep };
  const response = await sendRequest("GET", `${getJobPath(id)}/events`, { query: { status: true }, headers, signal });
  if (response.status === 204) {
    Object.assign(cursor, { job: {}, hasEnded: true });
    return;
  }
  const reader = response.body.getReader();
  const [decoder, parseChunk, lease] = [new TextDecoder(), createEventParser(), createStreamLease()];
  const replayDeadline = Date.now() + REPLAY_TIMEOUT_MS;
  let summaryProgress = Infinity;
  let isReplaying = true;
  let reportedJob = cursor.job;

  /** Stored points follow the first summary. They have all arrived once the history reaches its `progress`. */
  function reportUpdate() {
    const { job } = cursor;
    isReplaying &&= (job.history.at(-1)?.progress ?? 0) < summaryProgress && Date.now() < replayDeadline;
    if (isReplaying || signal.aborted || !isJobActive(job)) return;
    if (job !== reportedJob) onUpdate((reportedJob = job));
    const isWorthStreaming = !globalThis.document?.hidden && !(job.place > 1);
    if (!(isWorthStreaming && lease.acquireLease())) controller.abort();
  }

  const timer = setInterval(reportUpdate, UPDATE_INTERVAL_MS);
  globalThis.addEventListener?.("pagehide", lease.releaseLease);
  try {
    while (!cursor.hasEnded) {
      // An abort or a read error ends this attempt. The next request finds out whether the server is unreachable.
      const { value } = await reader.read().catch(() => ({}));
      if (!value || signal.aborted) return;
      for (const { type, data } of parseChunk(decoder.decode(value, { stream: true }))) {
        cursor.job = applyJobEvent(cursor.job, type, JSON.parse(data));
        if (type === "status") summaryProgress = cursor.job.progress;
        cursor.hasEnded ||= type === "end";
      }
      if (isReplaying) reportUpdate();
    }
  } finally {
    clearInterval(timer);
    globalThis.removeEventListener?.("pagehide", lease.releaseLease);
    lease.releaseLease();
    controller.abort();
  }
}
