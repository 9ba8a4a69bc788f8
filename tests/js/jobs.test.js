import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { setImmediate as flushPromises } from "node:timers/promises";
import { createEventParser } from "../../static/js/event-stream.js";
import { applyJobEvent, followJob } from "../../static/js/jobs.js";
import { createStreamLease, MAX_OPEN_STREAMS } from "../../static/js/stream-lease.js";
import { installStorageStubs } from "./storage-stub.js";

const formatEvent = (type, payload) => `event: ${type}\ndata: ${JSON.stringify(payload)}\n\n`;
const formatPoint = (step) => `id: ${step}\ndata: ${JSON.stringify({ step, progress: step / 10 })}\n\n`;
const getSteps = (job) => job.history.map(({ step }) => step);

beforeEach((context) => {
  installStorageStubs();
  context.mock.timers.enable({ apis: ["setTimeout", "setInterval", "Date"] });
});

async function advanceClock(context, milliseconds) {
  for (let elapsed = 0; elapsed <= milliseconds; elapsed += 100) {
    await flushPromises();
    context.mock.timers.tick(100);
  }
}

/** Answer successive requests with `responses`, and return the mock. */
const mockResponses = (context, ...responses) =>
  context.mock.method(globalThis, "fetch", async () => responses.shift()).mock;

test("the parser gives the same events wherever the chunks split, and skips comments", () => {
  const text = ": ping\n\nevent: end\r\ndata: a\ndata: b: c\nid: 1\n\ndata:d\n\ndata: incomplete\n";
  for (let index = 0; index <= text.length; index++) {
    const events = [text.slice(0, index), text.slice(index)].flatMap(createEventParser());
    assert.deepEqual(events, [
      { type: "end", data: "a\nb: c" },
      { type: "message", data: "d" },
    ]);
  }
});

test("a repeated step replaces the history from that step on", () => {
  const job = applyJobEvent({ history: [{ step: 0 }, { step: 5 }, { step: 9 }] }, "message", { step: 5, cost: 1 });
  assert.deepEqual([getSteps(job), job.cost], [[0, 5], 1]);
});

test("an interrupted stream resumes from Last-Event-ID, after a 503 too", async (context) => {
  const mock = mockResponses(
    context,
    new Response(formatEvent("status", { status: "running", progress: 0.2 }) + formatPoint(1) + formatPoint(2)),
    new Response("", { status: 503 }),
    new Response(formatPoint(3) + formatEvent("end", { status: "succeeded" })),
  );
  const updates = [];
  const result = followJob("a", (job) => updates.push(getSteps(job)));
  await advanceClock(context, 5000);
  assert.equal((await result).status, "succeeded");
  assert.deepEqual(updates, [
    [1, 2],
    [1, 2, 3],
  ]);
  assert.deepEqual(
    mock.calls.map((call) => call.arguments[1].headers["Last-Event-ID"]),
    [undefined, 2, 2],
  );
});

test("after a 204 response, the job is fetched once", async (context) => {
  const job = { status: "succeeded", history: [] };
  mockResponses(context, new Response(null, { status: 204 }), Response.json(job));
  assert.deepEqual(await followJob("a", () => {}), job);
});

test("a deleted job rejects with 404", async (context) => {
  mockResponses(context, new Response(formatEvent("end", { status: "cancelled" })), Response.json({}, { status: 404 }));
  await assert.rejects(followJob("a", assert.fail), { status: 404 });
});

test("at most MAX_OPEN_STREAMS stay open, every job is updated, and aborting closes them", async (context) => {
  const [openStreams, updatedIds, controller] = [new Set(), new Set(), new AbortController()];
  context.mock.method(globalThis, "fetch", async (url, { signal }) => {
    signal.throwIfAborted();
    openStreams.add(url);
    const start = (stream) => {
      stream.enqueue(new TextEncoder().encode(formatEvent("status", { status: "running", progress: 0 })));
      signal.addEventListener("abort", () => openStreams.delete(url) && stream.error(signal.reason));
    };
    return new Response(new ReadableStream({ start }));
  });
  const results = Promise.allSettled(
    [..."abcd"].map((id) => followJob(id, () => updatedIds.add(id), controller.signal)),
  );
  await advanceClock(context, 5000);
  assert.deepEqual([openStreams.size, updatedIds.size], [MAX_OPEN_STREAMS, 4]);
  controller.abort();
  await advanceClock(context, 3000);
  assert.deepEqual(
    (await results).map(({ reason }) => reason.name),
    Array(4).fill("AbortError"),
  );
  assert.equal(openStreams.size, 0);
});

test("the lease of a closed tab expires", (context) => {
  const acquireNewLease = () => createStreamLease().acquireLease();
  assert.ok(Array.from({ length: MAX_OPEN_STREAMS }, acquireNewLease).every(Boolean));
  assert.equal(acquireNewLease(), false);
  context.mock.timers.tick(3001);
  assert.equal(acquireNewLease(), true);
});
