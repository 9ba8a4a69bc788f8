// Formatting of numbers and API names for display.

const LABELS = {
  sgd: "Gradient descent",
  adam: "Adam",
  muon: "Muon",
  tnc: "TNC",
  lbfgs: "L-BFGS",
  relu: "ReLU",
  sigmoid: "Sigmoid",
  quadratic: "Quadratic",
  sigmoid_cross_entropy: "Sigmoid cross-entropy",
  softmax_cross_entropy: "Softmax cross-entropy",
  sizes: "Layer sizes",
  optimizer: "Optimiser",
  initialization: "First weights",
  l2: "Penalty λ",
  max_evaluations: "Evaluations",
  beta1: "Adam’s β₁",
  beta2: "Adam’s β₂",
  patience: "Early stopping",
  train_size: "Training images",
  validation_fraction: "Validation share",
  quota_megabytes: "Quota",
  dataset: "Data set",
  start_from: "Started from",
  extra_dataset: "Second data set",
};

const SHORT_LABELS = {
  l2: "lambda",
  learning_rate: "rate",
  batch_size: "batch",
  train_size: "images",
  patience: "patience",
};

export const DIGITS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

/** Return the page's label for a field name or enum value of the API. */
export const formatLabel = (name) =>
  Object.hasOwn(LABELS, name) ? LABELS[name] : name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/** For run names, such as "rate 0.5". */
export const formatShortLabel = (name) => SHORT_LABELS[name] ?? formatLabel(name).toLowerCase();

export const formatCount = (count) => count.toLocaleString("en");

export const formatPlural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatMegabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`;

export const formatPercent = (fraction, decimals = 2) =>
  fraction == null ? "–" : `${(100 * fraction).toFixed(decimals)}%`;

/** A prediction is never certain, so a probability is not rounded up to 100%. */
export const formatProbability = (probability) => (probability >= 0.995 ? ">99%" : formatPercent(probability, 0));

/** Such as "10,000 test images". Older runs did not record `count`. */
export const formatImageCount = (count, split) =>
  count ? formatPlural(count, `${split} image`) : `the ${split} images`;

export const formatNumber = (value, precision = 4) =>
  value == null ? "–" : String(Number(value.toPrecision(precision)));

/** Return the time for a `timestamp` of today, and the date otherwise. */
export function formatTimestamp(timestamp) {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

export function formatDuration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  return seconds < 100 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

export const formatConvolutions = (stages) =>
  stages
    .map(({ channels, size, stride, padding, pool }) =>
      [
        `${channels} of ${size}×${size}`,
        stride > 1 && `stride ${stride}`,
        padding && `padded ${padding}`,
        pool && "pooled",
      ]
        .filter(Boolean)
        .join(" "),
    )
    .join(", ");
