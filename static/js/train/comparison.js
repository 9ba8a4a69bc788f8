// The final metrics of the charted runs against the one setting in which they differ.

import { Chart, formatPercentTick } from "../components/chart.js";
import { formatSettings } from "../components/settings-table.js";
import { getElement, renderOnChange, setText } from "../dom.js";
import { formatLabel, formatPercent } from "../format.js";
import { createLinearScale } from "../scales.js";
import { findVariedSetting, formatHiddenLayers } from "./series.js";
import { state } from "./state.js";

const CHARTS = {
  cost: new Chart(getElement("final-cost-chart"), { yTitle: "Cost, without penalty" }),
  accuracy: new Chart(getElement("final-accuracy-chart"), {
    yTitle: "Accuracy",
    formatTick: formatPercentTick,
    formatValue: formatPercent,
  }),
};

export function renderComparison() {
  const jobs = state.displayedJobs;
  renderOnChange(getElement("comparison"), [jobs, state.datasets], (card) => {
    const setting = findVariedSetting(jobs);
    card.hidden = !setting || !jobs.some(({ status }) => status === "succeeded");
    if (!card.hidden) plotFinalMetrics(jobs, setting);
  });
}

function plotFinalMetrics(jobs, setting) {
  const getSortValue = ({ settings, train_images }) => settings[setting] ?? train_images;
  const sortedJobs = jobs.toSorted((a, b) => getSortValue(a) - getSortValue(b) || a.created.localeCompare(b.created));
  const xLabels = sortedJobs.map(({ settings }) =>
    setting === "sizes" ? formatHiddenLayers(settings.sizes) : (formatSettings(settings)[setting] ?? "–"),
  );
  const label = formatLabel(setting);
  setText(getElement("comparison-title"), `Final figures against ${label[0].toLowerCase()}${label.slice(1)}`);
  for (const [metric, chart] of Object.entries(CHARTS)) {
    const lines = Object.entries({ train: "Training", test: "Test" }).map(([split, name]) => {
      const points = sortedJobs.map((job, index) => [
        index,
        job.status === "succeeded" ? job[`${split}_${metric}`] : null,
      ]);
      return { name, color: "key", isDashed: split === "test", points: points.filter(([, y]) => y != null) };
    });
    const values = lines.flatMap(({ points }) => points.map(([, y]) => y));
    const yScale = createLinearScale(metric === "cost" ? 0 : Math.min(...values) * 0.99, Math.max(0, ...values));
    chart.setData({
      lines,
      xLabels,
      xTitle: setting === "sizes" ? "Hidden units" : label,
      xMax: jobs.length - 1,
      yScale,
    });
  }
}
