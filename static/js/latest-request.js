/**
 * Wrap a repeated request so that only the latest call reports its outcome.
 *
 * `request(signal, ...parameters)` returns a value or a promise. `sendRequest(...parameters)` aborts the pending call
 * and starts another. `scheduleRequest()` lets the pending call finish and then sends one more, however often it was
 * called meanwhile, so continuous input gets responses at the server's rate and builds no queue.
 */
export function createLatestRequest({ request, onSuccess, onError }) {
  let pendingController = null;
  let isScheduled = false;

  function abortRequest() {
    pendingController?.abort();
    pendingController = null;
    isScheduled = false;
  }

  async function sendRequest(...parameters) {
    abortRequest();
    const { signal } = (pendingController = new AbortController());
    const [outcome] = await Promise.allSettled([(async () => request(signal, ...parameters))()]);
    if (signal.aborted) return;
    pendingController = null;
    try {
      if (outcome.status === "fulfilled") onSuccess(outcome.value);
      else onError(outcome.reason);
    } finally {
      if (isScheduled && !pendingController) sendRequest();
    }
  }

  function scheduleRequest() {
    if (pendingController) isScheduled = true;
    else sendRequest();
  }

  return { sendRequest, scheduleRequest, abortRequest, isPending: () => pendingController !== null };
}
