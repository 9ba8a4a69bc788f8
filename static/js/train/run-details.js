// The focused run: its progress, latest metrics, and actions.

import { getJobPath, postJson } from "../api.js";
import { getDisplayName } from "../catalog.js";
import { bindAction } from "../components/actions.js";
import { renderMetrics } from "../components/metrics.js";
import { createSettingRows } from "../components/settings-table.js";
import { getElement, renderChildren, setText } from "../dom.js";
import { formatDuration, formatImageCount, formatNumber, formatPercent } from "../format.js";
import { isJobActive } from "../jobs.js";
import { formatRoute } from "../route.js";
import { canEdit, formatNameWithOwner } from "../session.js";
import { getFocusedJob, state } from "./state.js";

export const STATUS_LABELS = {
  queued: "Waiting",
  running: "Training",
  succeeded: "Finished",
  failed: "Failed",
  cancelled: "Cancelled",
};
/** The smallest gap between training and test accuracy that sampling error does not explain. */
const MIN_OVERFITTING_GAP = 0.025;
const PLACEHOLDER_TITLE = getElement("run-name").textContent;

export function renderRunDetails() {
  const job = getFocusedJob();
  renderChildren(getElement("run-settings"), [job?.id, state.datasets], () => job && createSettingRows(job.settings));
  getElement("run-recipe").hidden = !job;
  setText(getElement("run-name"), job ? formatNameWithOwner(job) : PLACEHOLDER_TITLE);
  setText(getElement("run-status"), job ? STATUS_LABELS[job.status] : "");
  setText(getElement("run-time"), job ? `${describeProgress(job)} · ${getDisplayName(job.settings.dataset)}` : "");
  setText(getElement("run-problem"), job?.error ?? "");
  getElement("no-run").hidden = Boolean(job);
  getElement("run-progress").hidden = !(job && isJobActive(job));
  getElement("cancel").hidden = !(job && isJobActive(job) && canEdit(job));
  getElement("history-file").hidden = !job?.history.length;
  getElement("use-result").hidden = !job?.model;
  setText(getElement("overfitting"), job ? describeOverfitting(job, state.displayedJobs.length === 1) : "");
  if (!job) return;

  getElement("run-progress").value = job.progress;
  getElement("history-file").href = `${getJobPath(job.id)}/history.csv`;
  getElement("use-result").href = formatRoute("draw", { model: job.model });
  renderMetrics(getElement("run-figures"), {
    Cost: job.cost?.toPrecision(4) ?? "–",
    [`On ${formatImageCount(job.train_images, "training")}`]: formatPercent(job.train_accuracy),
    [`On ${formatImageCount(job.validation_images, "validation")}`]:
      job.validation_accuracy != null && formatPercent(job.validation_accuracy),
    [`On ${formatImageCount(job.test_images, "test")}`]: formatPercent(job.test_accuracy),
  });
}

function describeProgress({ status, progress, seconds_left, train_seconds, model, best_epoch, place }) {
  const percent = formatPercent(progress, 0);
  if (status === "queued") return `for its turn, at place ${place}${progress ? `. It has made way at ${percent}` : ""}`;
  if (status === "cancelled" && model) return `at ${percent}. Its latest weights are kept as a model`;
  const bestEpochText = best_epoch == null ? "" : `, with the weights of epoch ${formatNumber(best_epoch)}`;
  if (status !== "running") return `after ${formatDuration(train_seconds)} of training${bestEpochText}`;
  return `· ${percent}${seconds_left == null ? "" : ` · about ${formatDuration(seconds_left)} left`}`;
}

function describeOverfitting({ status, train_accuracy, test_accuracy }, isGapShaded) {
  const gap = train_accuracy - test_accuracy;
  if (status !== "succeeded" || test_accuracy == null || gap < MIN_OVERFITTING_GAP) return "";
  const subject = isGapShaded ? "The shaded gap is overfitting: it" : "This run overfits: it";
  return (
    `${subject} does ${(100 * gap).toFixed(1)} points better on the images it learned from than on new ones. ` +
    "More data narrows the gap, and so does a larger λ."
  );
}

bindAction(getElement("cancel"), getElement("train-problem"), () =>
  postJson(`${getJobPath(getFocusedJob().id)}/cancel`),
);
