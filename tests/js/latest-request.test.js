import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as flushPromises } from "node:timers/promises";
import { createLatestRequest } from "../../static/js/latest-request.js";

function createControlledRequest() {
  const [calls, outcomes] = [[], []];
  const latest = createLatestRequest({
    request: (signal, ...parameters) =>
      new Promise((resolve, reject) => calls.push({ signal, parameters, resolve, reject })),
    onSuccess: (value) => outcomes.push(value),
    onError: (error) => outcomes.push(error.message),
  });
  return { ...latest, calls, outcomes };
}

test("sendRequest aborts the pending call and ignores its late outcome", async () => {
  const { sendRequest, calls, outcomes } = createControlledRequest();
  for (const parameter of ["a", "b", "c"]) sendRequest(parameter);
  assert.deepEqual(
    calls.map(({ signal }) => signal.aborted),
    [true, true, false],
  );
  assert.deepEqual(calls[2].parameters, ["c"]);
  calls[2].resolve("latest");
  await flushPromises();
  calls[0].resolve("stale");
  calls[1].reject(new Error("stale"));
  await flushPromises();
  assert.deepEqual(outcomes, ["latest"]);
});

test("scheduleRequest coalesces into one call after the pending one, even if that fails", async () => {
  const { scheduleRequest, isPending, calls, outcomes } = createControlledRequest();
  for (let index = 0; index < 5; index++) scheduleRequest();
  assert.equal(calls.length, 1);
  calls[0].reject(new Error("failed"));
  await flushPromises();
  calls[1].resolve("second");
  await flushPromises();
  assert.deepEqual([outcomes, calls.length, isPending()], [["failed", "second"], 2, false]);
});

test("abortRequest also cancels a scheduled call", async () => {
  const { scheduleRequest, abortRequest, calls, outcomes } = createControlledRequest();
  scheduleRequest();
  scheduleRequest();
  abortRequest();
  calls[0].resolve("stale");
  await flushPromises();
  assert.deepEqual([outcomes, calls.length], [[], 1]);
});

test("a synchronous exception goes to onError", async (context) => {
  const [error, onError] = [new Error("invalid"), context.mock.fn()];
  const request = () => {
    throw error;
  };
  await createLatestRequest({ request, onSuccess: assert.fail, onError }).sendRequest();
  assert.deepEqual(onError.mock.calls[0].arguments, [error]);
});
