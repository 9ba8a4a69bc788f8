import assert from "node:assert/strict";
import { test } from "node:test";
import { computeDistanceToBox, computeOverlap, denormalizeBox, normalizeBox } from "../../static/js/draw/boxes.js";

const [BOX, SIZE] = [[0, 16, 32, 16], { width: 128, height: 64 }];

test("normalizeBox rotates clockwise", () => assert.deepEqual(normalizeBox(BOX, SIZE, 90), [0.5, 0, 0.25, 0.25]));

test("denormalizeBox inverts normalizeBox", () => {
  for (const rotation of [0, 90, 180, 270]) {
    assert.deepEqual(denormalizeBox(normalizeBox(BOX, SIZE, rotation), SIZE, rotation), BOX);
  }
});

test("overlap is relative to the larger box", () => {
  assert.equal(computeOverlap([0, 0, 2, 2], [0, 0, 4, 4]), 0.25);
  assert.equal(computeOverlap([0, 0, 2, 2], [3, 3, 2, 2]), 0);
});

test("distance is measured from the edge", () => {
  assert.equal(computeDistanceToBox([0, 0, 2, 2], [1, 1]), 0);
  assert.equal(computeDistanceToBox([0, 0, 2, 2], [5, 6]), 5);
});
