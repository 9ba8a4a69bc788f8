// The settings form: a preset and its overrides, validated by the server's preview.

import { postJson } from "../api.js";
import { showFormErrors } from "../components/field-errors.js";
import { createElement, getElement, renderOnChange, replaceChildren, setOptions, setText } from "../dom.js";
import { ValidationError } from "../errors.js";
import { formatCount } from "../format.js";
import { createLatestRequest } from "../latest-request.js";
import { createSettingField } from "./fields.js";
import {
  ADVANCED_SETTINGS,
  buildSettings,
  COMMON_SETTINGS,
  describeUnknownParams,
  FORM_SETTINGS,
  formatSettingValue,
  isOverride,
} from "./settings.js";
import { getValidPreview, state, updateState, watchState } from "./state.js";

export const SHELL = navigator.userAgent.includes("Windows") ? "powershell" : "posix";

const [form, errorElement] = [getElement("settings"), getElement("settings-problem")];

const previewRequest = createLatestRequest({
  async request(signal) {
    const { settings, errors } = buildSettings(state);
    if (errors.length) throw await addServerErrors(errors, settings, signal);
    return fetchPreview(settings, signal);
  },
  onSuccess: (preview) => updateState({ preview, previewError: null }),
  onError: (previewError) => updateState({ previewError }),
});

export const fetchPreview = (settings, signal) =>
  postJson("/api/jobs/preview", settings, { query: { shell: SHELL }, signal });

/** Return a ValidationError with the parse `errors`, and the server's errors for the `settings` that did parse. */
export async function addServerErrors(errors, settings, signal) {
  const serverErrors = await fetchPreview(settings, signal).then(
    () => [],
    (error) => error.errors ?? [],
  );
  return new ValidationError([...errors, ...serverErrors]);
}

/** Return the state changes that load `params`: a `preset` id, and the text of each setting. */
export function parseFormParams(params, presets = state.presets) {
  const preset = presets.find(({ id }) => id === params.preset) ?? presets[0];
  const overrides = Object.fromEntries(Object.entries(params).filter(([name, text]) => isOverride(preset, name, text)));
  return { preset, overrides, formReset: { warning: describeUnknownParams(presets, params) } };
}

export const resetForm = (params) => updateState(parseFormParams(params));

const getInput = (name) => getElement(`setting-${name}`);
const getInputText = (name, settings) => state.overrides[name] ?? formatSettingValue(settings[name]);

export function renderForm() {
  const { schemas, datasets, preset, formReset, preview, previewError, startError } = state;
  renderOnChange(form, [schemas], buildForm);
  renderOnChange(getInput("dataset"), [datasets], (select) => {
    const options = datasets.map(({ id, label }) => ({ id, name: label }));
    setOptions(select, options, getInputText("dataset", preset.settings));
  });
  renderOnChange(getElement("presets"), [formReset], renderPreset);
  renderOnChange(getElement("fields"), [preview], () => preview && renderPreview(preview));
  setText(getElement("parameters"), getValidPreview() ? formatCount(preview.parameters) : "–");
  renderOnChange(errorElement, [preview, previewError, startError], () => {
    showFormErrors(form, errorElement, startError ?? previewError ?? (preview?.refusal && new Error(preview.refusal)));
  });
}

function buildForm() {
  const createRadio = ({ id }) =>
    createElement("label", {}, createElement("input", { type: "radio", name: "preset", value: id }), id);
  const createField = (name) => createSettingField(name, state.schemas[name]);
  replaceChildren(getElement("presets"), state.presets.map(createRadio));
  replaceChildren(getElement("fields"), COMMON_SETTINGS.map(createField));
  replaceChildren(getElement("rare-fields"), ADVANCED_SETTINGS.map(createField));
}

function renderPreset() {
  const { preset, overrides, formReset } = state;
  setText(getElement("link-problem"), formReset.warning);
  form.elements.preset.value = preset.id;
  setText(getElement("preset-description"), preset.description);
  for (const name of FORM_SETTINGS) getInput(name).value = getInputText(name, preset.settings);
  if (ADVANCED_SETTINGS.some((name) => name in overrides)) getElement("rare-fields").parentElement.open = true;
}

/** Hide the settings that have no effect, and fill in the resolved defaults, except where the user is typing. */
function renderPreview({ applicable, settings }) {
  for (const name of FORM_SETTINGS) {
    const input = getInput(name);
    input.parentElement.hidden = name !== "name" && !applicable.includes(name);
    input.parentElement.classList.toggle("changed", name in state.overrides);
    input.placeholder = formatSettingValue(settings[name]);
    if (name !== "name" && !input.contains(document.activeElement)) input.value = getInputText(name, settings);
  }
}

// The default run name includes the data set's name.
watchState(
  () => [state.preset, state.overrides, state.overrides.dataset && state.datasets],
  () => previewRequest.sendRequest(),
);
form.addEventListener("input", ({ target: { name, value } }) => {
  if (name === "preset") return resetForm({ preset: value, dataset: state.overrides.dataset });
  const overrides = { ...state.overrides, [name]: value };
  if (!isOverride(state.preset, name, value)) delete overrides[name];
  updateState({ overrides });
});
// On a phone, the expanded settings would push everything else off the screen.
getElement("changes").open = matchMedia("(width >= 56rem)").matches;
