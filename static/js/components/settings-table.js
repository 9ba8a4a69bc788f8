// Training settings as table rows.

import { getDisplayName } from "../catalog.js";
import { createTableRow } from "../dom.js";
import { formatConvolutions, formatLabel, formatNumber } from "../format.js";
import { isFullBatch } from "../jobs.js";

const ID_SETTINGS = ["start_from", "dataset", "extra_dataset"];
const NETWORK_SETTINGS = ["sizes", "convolutions", "activation", "initialization", "loss"];
const MINI_BATCH_SETTINGS = ["learning_rate", "pace", "schedule", "batch_size", "epochs", "dropout", "augmentation"];
const OPTIMIZER_SETTINGS = { sgd: ["momentum"], adam: ["beta1", "beta2"], muon: ["momentum", "beta1", "beta2"] };
const COMMON_SETTINGS = ["l2", "smoothing", "train_size", "validation_fraction", "patience", "seed"];

/** Return the formatted value of each setting that had an effect, by name. */
export function formatSettings(settings) {
  const networkNames = settings.start_from ? ["loss"] : NETWORK_SETTINGS;
  const optimizerNames = isFullBatch(settings)
    ? ["max_evaluations"]
    : [...MINI_BATCH_SETTINGS, ...(OPTIMIZER_SETTINGS[settings.optimizer] ?? [])];
  const names = [...ID_SETTINGS, ...networkNames, "optimizer", ...optimizerNames, ...COMMON_SETTINGS];
  const entries = names.map((name) => [name, settings[name] == null ? "" : formatSetting(name, settings[name])]);
  return Object.fromEntries(entries.filter(([, text]) => text));
}

export const createSettingRows = (settings) =>
  Object.entries(formatSettings(settings)).map(([name, text]) => createTableRow(formatLabel(name), text));

function formatSetting(name, value) {
  if (ID_SETTINGS.includes(name)) return getDisplayName(value);
  if (name === "convolutions") return formatConvolutions(value);
  if (name === "sizes") return value.join("-");
  return typeof value === "number" ? formatNumber(value, 6) : formatLabel(value);
}
