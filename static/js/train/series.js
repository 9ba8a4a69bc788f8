// Pure helpers for the charts: colors, value ranges, and the setting that varies among jobs.

import { OPTIMIZER_DEPENDENT_SETTINGS } from "./settings.js";

/** Settings whose defaults follow another setting. */
const DEPENDENT_SETTINGS = { optimizer: OPTIMIZER_DEPENDENT_SETTINGS, patience: ["validation_fraction"] };

/** Return `colors` with a palette index for each charted job. A job keeps its index unless an earlier one has it. */
export function assignColors(colors, chartedIds, listedIds) {
  const assigned = { ...colors };
  chartedIds.forEach((id, index) => {
    const hasConflict = chartedIds.slice(0, index).some((other) => assigned[other] === assigned[id]);
    if (Object.hasOwn(assigned, id) && !hasConflict) return;
    const used = [...chartedIds, ...listedIds].map((other) => assigned[other]);
    assigned[id] = [...used.keys(), used.length].find((color) => !used.includes(color));
  });
  return assigned;
}

/** Return the minimum and maximum y, ignoring the first `skippedFraction` of each line's x range. */
export function getValueRange(lines, fallback, skippedFraction = 0) {
  const values = lines.flatMap(({ points }) =>
    points.filter(([x]) => x >= skippedFraction * points.at(-1)[0]).map(([, y]) => y),
  );
  return values.length ? [Math.min(...values), Math.max(...values)] : fallback;
}

/** Return the name of the only independent setting in which `jobs` differ, or null. */
export function findVariedSetting(jobs) {
  const isVaried = (name) => new Set(jobs.map(({ settings }) => JSON.stringify(settings[name]))).size > 1;
  const names = Object.keys(jobs[0]?.settings ?? {}).filter((name) => name !== "name" && isVaried(name));
  const independent = names.filter((name) => !names.some((other) => DEPENDENT_SETTINGS[other]?.includes(name)));
  return independent.length === 1 ? independent[0] : null;
}

/** A short axis label, such as "3×30". */
export function formatHiddenLayers(sizes) {
  const hidden = sizes.slice(1, -1);
  return hidden.length > 1 && new Set(hidden).size === 1 ? `${hidden.length}×${hidden[0]}` : hidden.join("-") || "none";
}
