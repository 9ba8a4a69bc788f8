import assert from "node:assert/strict";
import { test } from "node:test";
import { createBandScale, createLinearScale, createLogScale } from "../../static/js/scales.js";

test("a linear scale rounds its maximum up to a tick unless roundUpMax is false", () => {
  assert.deepEqual(createLinearScale(0, 9).ticks, [0, 2, 4, 6, 8, 10]);
  const { ticks, normalizeValue } = createLinearScale(0, 9, { roundUpMax: false });
  assert.deepEqual([ticks, normalizeValue(0), normalizeValue(9)], [[0, 2, 4, 6, 8], 0, 1]);
});

test("an empty range is widened", () => assert.equal(createLinearScale(2, 2).normalizeValue(3), 1));

test("a band scale centers each index", () => {
  const { ticks, normalizeValue } = createBandScale(2);
  assert.deepEqual(ticks.map(normalizeValue), [0.25, 0.75]);
});

test("a log scale has intermediate ticks only over a short range, and accepts zero", () => {
  assert.deepEqual(createLogScale(1, 10).ticks, [1, 2, 5, 10]);
  assert.deepEqual(createLogScale(1, 1000).ticks, [1, 10, 100, 1000]);
  assert.equal(createLogScale(0, 1).normalizeValue(0), 0);
});
