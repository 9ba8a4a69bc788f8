// Conversion between the form's text and the API's settings.

import { parseFields, ValidationError } from "../errors.js";
import { formatConvolutions, formatLabel, formatShortLabel } from "../format.js";
import { parseLayerSizes, parseNumber } from "../numbers.js";

export const COMMON_SETTINGS =
  "sizes loss optimizer learning_rate batch_size epochs max_evaluations l2 seed dataset name".split(" ");
export const ADVANCED_SETTINGS = [
  ..."convolutions activation initialization momentum beta1 beta2 schedule dropout smoothing".split(" "),
  ..."augmentation train_size validation_fraction patience".split(" "),
];
export const FORM_SETTINGS = [...COMMON_SETTINGS, ...ADVANCED_SETTINGS];
/** Their defaults depend on the optimizer, so a typed value is an override even if it equals the preset's. */
export const OPTIMIZER_DEPENDENT_SETTINGS = ["learning_rate", "momentum", "schedule"];
export const DEFAULT_CONVOLUTION = { channels: 16, size: 3, stride: 1, padding: 0, pool: false };
const MAX_NAME_LENGTH = 100;

export const getSchemaType = (schema) => (schema.anyOf?.[0] ?? schema).type;

export function parseConvolutions(text) {
  try {
    return JSON.parse(text).map((stage) => ({ ...DEFAULT_CONVOLUTION, ...stage }));
  } catch {
    throw new ValidationError([
      { field: "convolutions", detail: "those in the address cannot be read. Add them again here." },
    ]);
  }
}

export function parseSetting(schemas, name, text) {
  if (name === "convolutions") return parseConvolutions(text);
  const type = getSchemaType(schemas[name]);
  if (type === "array") return parseLayerSizes(name, text);
  return type === "integer" || type === "number" ? parseNumber(name, text, { isInteger: type === "integer" }) : text;
}

export function formatSettingValue(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  return typeof value[0] === "number" ? value.join(", ") : JSON.stringify(value);
}

export function isOverride(preset, name, text) {
  if (!FORM_SETTINGS.includes(name) || !text?.trim()) return false;
  return OPTIMIZER_DEPENDENT_SETTINGS.includes(name) || text !== formatSettingValue(preset.settings[name]);
}

/** Return the body of POST /api/jobs as `settings`, without `excludedName` and the fields that have `errors`. */
export function buildSettings({ schemas, preset, overrides, datasets }, excludedName) {
  const entries = Object.entries(overrides).filter(([name]) => name !== excludedName);
  const { values, errors } = parseFields(entries, (name, text) => parseSetting(schemas, name, text));

  function describeOverride([name, value]) {
    if (name === "convolutions") return formatConvolutions(value) || "dense";
    if (name === "sizes") return value.join("-");
    if (name === "dataset") return datasets.find(({ id }) => id === value)?.label ?? value;
    if (!schemas[name].enum) return `${formatShortLabel(name)} ${overrides[name]}`;
    return schemas[name].enum.includes(value) ? formatLabel(value) : value;
  }

  // A default name such as "my ng, lambda 10" distinguishes the runs.
  const parts = Object.entries(values).filter(([name]) => name !== "name");
  const name = [`my ${preset.id}`, ...parts.map(describeOverride)].join(", ").slice(0, MAX_NAME_LENGTH);
  return { settings: { preset: preset.id, name, ...values }, errors };
}

/** Return a warning about the URL parameters that the form cannot represent, or "". */
export function describeUnknownParams(presets, { preset, ...overrides }) {
  if (preset && !presets.some(({ id }) => id === preset)) {
    return `The address asks for the preset “${preset}”, which this form does not have. Pick one below.`;
  }
  const names = Object.keys(overrides).filter((name) => !FORM_SETTINGS.includes(name));
  return names.length
    ? `The form has no setting “${names.join("”, “")}”, so that part of the address is left out.`
    : "";
}

/** Spaces or semicolons separate values. So do commas that can be neither a decimal comma nor part of layer sizes. */
export function splitSweepValues(name, valuesText) {
  const text = valuesText.trim();
  if (name === "sizes") return text.split(/\s*;\s*|(?<![,\s]),?\s+(?=784|400)|(?<!,)\s+/).filter(Boolean);
  const isCommaSeparated = !/[\s;]/.test(text) && (text.split(",").length > 2 || /[^\d,]/.test(text));
  return text.split(isCommaSeparated ? "," : /,?[\s;]+|,$/).filter(Boolean);
}

/** Return the `values` of a sweep over the setting `name`, and the `errors` of those that cannot be parsed. */
export function parseSweepValues(schemas, name, valuesText) {
  const texts = splitSweepValues(name, valuesText);
  const { values, errors } = parseFields(texts.entries(), (_, text) => parseSetting(schemas, name, text));
  return { values: Object.values(values), errors };
}

/** The values of `sweepSetting` come from the input "values", so its errors belong there. */
export function reassignSweepErrors(errors, sweepSetting) {
  return errors.map((error) => (error.field === sweepSetting ? { ...error, field: "values" } : error));
}
