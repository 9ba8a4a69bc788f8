import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { connectionEvents, fetchFile, getJson, postJson, storedToken } from "../../static/js/api.js";
import { ConnectionError, formatError } from "../../static/js/errors.js";
import { installStorageStubs } from "./storage-stub.js";

beforeEach(installStorageStubs);

test("downloads and JSON requests send the stored token, unless it is overridden", async (context) => {
  const headers = { "Content-Disposition": "attachment; filename*=UTF-8''%CE%BB.csv" };
  const { mock } = context.mock.method(globalThis, "fetch", async () => new Response("{}", { headers }));
  storedToken.writeValue("abc");
  assert.equal((await fetchFile("/file")).name, "λ.csv");
  await postJson("/json", {});
  await postJson("/json", {}, { token: "" });
  assert.deepEqual(
    mock.calls.map((call) => call.arguments[1].headers.Authorization),
    ["Bearer abc", "Bearer abc", undefined],
  );
});

test("a GET is repeated if the token changed while it was pending", async (context) => {
  context.mock.method(globalThis, "fetch", async (_, { headers }) => {
    storedToken.writeValue("new");
    return Response.json(headers.Authorization ?? "none");
  });
  assert.equal(await getJson("/session"), "Bearer new");
});

test("a problem response keeps the error of each field", async (context) => {
  const errors = [
    { field: "l2", detail: "must be at least 0." },
    { field: "epochs", detail: "is required." },
  ];
  context.mock.method(globalThis, "fetch", async () => Response.json({ detail: "unused", errors }, { status: 422 }));
  const error = await postJson("/jobs", {}).catch((reason) => reason);
  assert.deepEqual([error.status, error.errors], [422, errors]);
  assert.equal(formatError(error), "Penalty λ: must be at least 0. Epochs: is required.");
});

test("a response that is not JSON reports its status", async (context) => {
  context.mock.method(globalThis, "fetch", async () => new Response("<html>", { status: 502 }));
  await assert.rejects(getJson("/models"), { status: 502, message: "The server answered with status 502." });
});

test("a network failure starts the reconnection loop, and an abort does not", async (context) => {
  const onDisconnect = context.mock.fn();
  connectionEvents.addEventListener("disconnect", onDisconnect);
  context.mock.method(globalThis, "fetch", async (url) =>
    url === "/health" ? Response.json({}) : Promise.reject(new TypeError()),
  );
  await assert.rejects(getJson("/models", { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.equal(onDisconnect.mock.callCount(), 0);
  await assert.rejects(getJson("/models"), ConnectionError);
  await new Promise((resolve) => connectionEvents.addEventListener("reconnect", resolve));
  assert.equal(onDisconnect.mock.callCount(), 1);
});
