import assert from "node:assert/strict";
import { test } from "node:test";
import { createStore } from "../../static/js/store.js";

test("a watcher runs only when a dependency changes, and gets the previous ones", () => {
  const { state, updateState, watchState, startRendering } = createStore({ watched: 0, other: 0 });
  const changes = [];
  watchState(
    () => [state.watched],
    ([previous]) => changes.push([previous, state.watched]),
  );
  startRendering(() => {});
  for (const update of [{ other: 1 }, { watched: 1 }, { watched: 1 }]) updateState(update);
  assert.deepEqual(changes, [[0, 1]]);
});

test("rendering waits until the watchers have settled", () => {
  const { state, updateState, watchState, startRendering } = createStore({ input: 0, derived: 0 });
  const rendered = [];
  watchState(
    () => [state.input],
    () => updateState({ derived: 2 * state.input }),
  );
  startRendering(() => rendered.push({ ...state }));
  updateState({ input: 3 });
  assert.deepEqual(rendered, [
    { input: 0, derived: 0 },
    { input: 3, derived: 6 },
  ]);
});

test("an update during rendering renders again afterwards", () => {
  const { state, updateState, startRendering } = createStore({ count: 0 });
  const log = [];
  startRendering(() => {
    log.push("start");
    if (!state.count) updateState({ count: 1 });
    log.push("end");
  });
  assert.deepEqual(log, ["start", "end", "start", "end"]);
});

test("an unknown key throws", () => {
  assert.throws(() => createStore({ count: 0 }).updateState({ cuont: 1 }), TypeError);
});
