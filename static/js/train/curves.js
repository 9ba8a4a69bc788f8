// The learning curves of the charted runs: cost, accuracy, and gradient norms.

import { Chart, createSwatch, formatPercentTick } from "../components/chart.js";
import { formatSettings } from "../components/settings-table.js";
import { createElement, getElement, renderOnChange, replaceChildren } from "../dom.js";
import { formatPercent, formatShortLabel } from "../format.js";
import { isFullBatch, isJobActive } from "../jobs.js";
import { createLinearScale, createLogScale } from "../scales.js";
import { getValueRange } from "./series.js";
import { state } from "./state.js";

const costChart = new Chart(getElement("cost-chart"), { yTitle: "Cost (log scale)" });
const gradientChart = new Chart(getElement("gradient-size-chart"), { yTitle: "‖δ‖ (log scale)" });
const accuracyChart = new Chart(getElement("accuracy-chart"), {
  yTitle: "Accuracy",
  formatTick: formatPercentTick,
  formatValue: formatPercent,
});

export function renderCurves() {
  const jobs = state.displayedJobs;
  renderOnChange(getElement("curves"), [jobs, state.colors, state.datasets], (container) => {
    container.hidden = !jobs.some((job) => isJobActive(job) || job.history.length);
    getElement("speeds").hidden = !jobs[0]?.history.at(-1)?.gradient_sizes.length;
    if (jobs.length) plotCurves(jobs);
  });
}

function plotCurves(jobs) {
  const [labels, isSingle] = [createRunLabels(jobs), jobs.length === 1];
  const createLines = (trainMetric, testMetric) =>
    jobs.flatMap((job, index) =>
      [trainMetric, testMetric].map((metric) => ({
        name: (metric === testMetric ? "Test" : "Training") + (isSingle ? "" : `: ${labels[index]}`),
        color: state.colors[job.id],
        isDashed: metric === testMetric,
        points: job.history.filter((point) => point[metric] != null).map((point) => [point.epoch, point[metric]]),
      })),
    );
  const [costLines, accuracyLines] = [createLines("cost", "test_cost"), createLines("train_accuracy", "test_accuracy")];
  // For TNC and L-BFGS, each evaluation is one pass over all images, so it serves as the epoch.
  const xTitle = jobs.every(({ settings }) => isFullBatch(settings)) ? "Evaluation" : "Epoch";
  const xMax = Math.max(...jobs.map(getLastEpoch));
  const shadedPair = isSingle && accuracyLines[1].points.length > 0 && accuracyLines;
  costChart.setData({ lines: costLines, xTitle, xMax, yScale: createLogScale(...getValueRange(costLines, [0.1, 10])) });
  accuracyChart.setData({ lines: accuracyLines, shadedPair, xTitle, xMax, yScale: createAccuracyScale(accuracyLines) });
  const color = isSingle ? state.colors[jobs[0].id] : "key";
  const runEntries = isSingle ? [] : jobs.map(({ id }, index) => ({ color: state.colors[id], name: labels[index] }));
  const splitEntries = [
    { color, name: "Training images" },
    { color, isDashed: true, name: "Test images" },
  ];
  replaceChildren(getElement("legend"), [...runEntries, ...splitEntries].map(createLegendItem));
  plotGradientNorms(jobs[0], xTitle);
}

function plotGradientNorms(job, xTitle) {
  const lines = (job.history.at(-1)?.gradient_sizes ?? []).map((_, layer, { length: layerCount }) => ({
    name: layer === layerCount - 1 ? "Output" : `Layer ${layer + 1}`,
    color: layer,
    points: job.history.map(({ epoch, gradient_sizes }) => [epoch, gradient_sizes[layer]]).filter(([, norm]) => norm),
  }));
  gradientChart.setData({
    lines,
    xTitle,
    xMax: getLastEpoch(job),
    yScale: createLogScale(...getValueRange(lines, [0.01, 1])),
  });
  replaceChildren(getElement("speeds-legend"), lines.map(createLegendItem));
}

const createLegendItem = (line) => createElement("li", {}, createSwatch(line), line.name);

function getLastEpoch({ settings, history, best_epoch }) {
  const plannedEpochs = isFullBatch(settings) ? settings.max_evaluations : settings.epochs;
  return Math.max(best_epoch == null ? plannedEpochs : 0, history.at(-1)?.epoch ?? 0);
}

/** The initial rise from chance level is clipped, because it would flatten the rest of the curve. */
function createAccuracyScale(lines) {
  const [min, max] = getValueRange(lines, [0, 1], 0.15);
  return createLinearScale(Math.max(0, Math.min(min - (1 - min) / 4, max - 0.01)), 1);
}

/** Label each job with the settings in which the jobs differ. Duplicate labels are prefixed with the start time. */
function createRunLabels(jobs) {
  const settingTexts = jobs.map(({ settings }) => formatSettings(settings));
  const hasSeveralPresets = new Set(jobs.map(({ settings }) => settings.preset)).size > 1;
  const labels = jobs.map(({ settings: { preset } }, index) => {
    const peers = settingTexts.filter((_, other) => jobs[other].settings.preset === preset);
    const isVaried = ([name]) => new Set(peers.filter((peer) => name in peer).map((peer) => peer[name])).size > 1;
    const parts = Object.entries(settingTexts[index])
      .filter(isVaried)
      .map(([name, text]) => `${formatShortLabel(name)} ${text}`);
    return [...(hasSeveralPresets ? [preset] : []), ...parts].join(", ");
  });
  return labels.map((label, index) => {
    const isDuplicate = labels.indexOf(label) !== labels.lastIndexOf(label);
    return isDuplicate ? `${new Date(jobs[index].created).toLocaleTimeString()}, ${label || jobs[index].name}` : label;
  });
}
