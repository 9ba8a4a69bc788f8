import assert from "node:assert/strict";
import { test } from "node:test";
import * as format from "../../static/js/format.js";

const CASES = {
  formatLabel: [
    [["l2"], "Penalty λ"],
    [["batch_size"], "Batch size"],
    [["constructor"], "Constructor"],
  ],
  formatShortLabel: [
    [["l2"], "lambda"],
    [["max_evaluations"], "evaluations"],
  ],
  formatPlural: [
    [[1, "digit"], "1 digit"],
    [[10000, "digit"], "10,000 digits"],
  ],
  formatMegabytes: [[[1.5 * 2 ** 20], "1.5 MB"]],
  formatPercent: [
    [[0.9876], "98.76%"],
    [[0, 1], "0.0%"],
    [[null], "–"],
  ],
  formatProbability: [
    [[0.994], "99%"],
    [[0.995], ">99%"],
    [[1], ">99%"],
  ],
  formatImageCount: [
    [[500, "test"], "500 test images"],
    [[null, "test"], "the test images"],
  ],
  formatNumber: [
    [[0.1 + 0.2], "0.3"],
    [[1234.56, 3], "1230"],
    [[undefined], "–"],
  ],
  formatDuration: [
    [[3.14], "3.1 s"],
    [[99], "99 s"],
    [[170], "3 min"],
  ],
  formatConvolutions: [[[[{ channels: 4, size: 6, stride: 2, padding: 0, pool: true }]], "4 of 6×6 stride 2 pooled"]],
};

for (const [name, cases] of Object.entries(CASES)) {
  test(name, () => {
    for (const [parameters, expected] of cases) assert.equal(format[name](...parameters), expected);
  });
}
