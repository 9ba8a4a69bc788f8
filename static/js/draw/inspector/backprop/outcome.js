// The effect of the training steps on this digit and on other images.

import { renderMetrics } from "../../../components/metrics.js";
import { getElement, setText } from "../../../dom.js";
import { formatCount, formatPercent, formatPlural } from "../../../format.js";
import { formatValue } from "./stages.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number);

export function renderOutcome({ label, steps, first, now, others }) {
  const formatChange = (format) => (steps ? `${format(first)} → ${format(now)}` : format(now));
  const formatAccuracy = (correctCounts) => formatPercent(sum(correctCounts) / sum(others.images), 1);
  renderMetrics(getElement("outcome"), {
    Steps: formatCount(steps),
    Cost: formatChange(({ cost }) => formatValue(cost)),
    Answer: formatChange(({ answer }) => String(answer)),
    [`Output ${label}`]: formatChange(({ outputs }) => formatValue(outputs[label])),
    ...(others && {
      [`On ${formatPlural(sum(others.images), "other image")}`]: `${formatAccuracy(others.before)} → ${formatAccuracy(others.after)}`,
    }),
  });
  setText(getElement("harm"), others ? describeWorstRegression(others) : "");
  getElement("until-right").disabled = now.answer === label;
  getElement("start-again").disabled = !steps;
}

function describeWorstRegression({ images, before, after }) {
  const decreases = before.map((correctCount, digit) => correctCount - after[digit]);
  const digit = decreases.indexOf(Math.max(...decreases));
  if (decreases[digit] < 3) return "No other digit has lost more than an image or two.";
  return `The ${digit}s have lost most: it read ${before[digit]} of MNIST’s first ${images[digit]} right, and now reads ${after[digit]}.`;
}
