import assert from "node:assert/strict";
import { test } from "node:test";
import { parseLayerSizes, parseNumber } from "../../static/js/numbers.js";
import { assignColors, findVariedSetting } from "../../static/js/train/series.js";
import { buildSettings, isOverride, reassignSweepErrors, splitSweepValues } from "../../static/js/train/settings.js";

const preset = { id: "ng", settings: { l2: 1, learning_rate: 3 } };
const schemas = {
  l2: { type: "number" },
  epochs: { type: "integer" },
  sizes: { type: "array" },
  optimizer: { type: "string", enum: ["lbfgs"] },
};

test("parseNumber accepts a decimal comma, passes text through, and rejects ambiguous input", () => {
  assert.deepEqual(
    ["0,5", " −2 ", "1.000", "many"].map((text) => parseNumber("l2", text)),
    [0.5, -2, 1, "many"],
  );
  assert.throws(() => parseNumber("l2", "1,000"), /Penalty λ: “1,000” could mean 1000 or 1\./);
  assert.throws(() => parseNumber("epochs", "1.000", { isInteger: true }), /could mean/);
});

test("parseLayerSizes accepts the usual separators, and keeps a minus sign", () => {
  for (const text of ["784, 30, 10", "784,30,10", "784-30-10", "[784 30 10]"]) {
    assert.deepEqual(parseLayerSizes("sizes", text), [784, 30, 10]);
  }
  assert.deepEqual(parseLayerSizes("sizes", "784, -30, 10"), [784, -30, 10]);
});

test("buildSettings names the run after its overrides, except the varied one", () => {
  const overrides = { optimizer: "lbfgs", l2: "0,5", epochs: "3" };
  assert.deepEqual(buildSettings({ schemas, preset, overrides }, "epochs"), {
    settings: { preset: "ng", name: "my ng, L-BFGS, lambda 0,5", optimizer: "lbfgs", l2: 0.5 },
    errors: [],
  });
});

test("buildSettings reports every field that cannot be parsed", () => {
  const { errors } = buildSettings({ schemas, preset, overrides: { l2: "1,000", epochs: "1.000", convolutions: "[" } });
  assert.deepEqual(
    errors.map(({ field }) => field),
    ["l2", "epochs", "convolutions"],
  );
});

test("the preset's own value is an override only if its default depends on the optimizer", () => {
  assert.deepEqual([isOverride(preset, "l2", "1"), isOverride(preset, "learning_rate", "3")], [false, true]);
});

test("splitSweepValues distinguishes separators from decimal commas and layer sizes", () => {
  assert.deepEqual(splitSweepValues("l2", "10, 0, 0,5"), ["10", "0", "0,5"]);
  assert.deepEqual(splitSweepValues("l2", "0,1,10"), ["0", "1", "10"]);
  assert.deepEqual(splitSweepValues("sizes", "784, 10 784, 30, 10"), ["784, 10", "784, 30, 10"]);
});

test("errors of the varied setting move to the values input", () => {
  const errors = reassignSweepErrors([{ field: "l2" }, { field: "epochs" }], "l2");
  assert.deepEqual(errors, [{ field: "values" }, { field: "epochs" }]);
});

test("findVariedSetting ignores names and dependent settings", () => {
  const findAmong = (...allSettings) => findVariedSetting(allSettings.map((settings) => ({ settings })));
  assert.equal(
    findAmong({ name: "a", optimizer: "sgd", momentum: 0 }, { name: "b", optimizer: "adam", momentum: 1 }),
    "optimizer",
  );
  assert.equal(findAmong({ l2: 0, seed: 0 }, { l2: 1, seed: 1 }), null);
});

test("assignColors keeps colors, and resolves conflicts with unused ones", () => {
  assert.deepEqual(assignColors({ a: 0, b: 0, c: 1 }, ["a", "b", "d"], ["c"]), { a: 0, b: 2, c: 1, d: 3 });
});
