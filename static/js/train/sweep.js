// "Try several values": one run for each value of one setting.

import { getElement, renderOnChange, setOptions, setText } from "../dom.js";
import { formatLabel } from "../format.js";
import { FORM_SETTINGS, splitSweepValues } from "./settings.js";
import { state, updateState } from "./state.js";

const SUGGESTED_VALUES = {
  sizes: "784-10  784-15-10  784-100-10",
  learning_rate: "0.01  0.1  1  10",
  batch_size: "10  100  1000",
  epochs: "1  3  10  30",
  max_evaluations: "10  50  250",
  l2: "0  0.1  1  10",
  dropout: "0  0.2  0.5",
  momentum: "0  0.5  0.9",
  train_size: "100  300  1000  3000",
  seed: "0  1  2  3",
};

const SWEEPABLE_SETTINGS = FORM_SETTINGS.filter((name) => !["name", "convolutions"].includes(name));

const [settingSelect, valuesInput] = [getElement("vary"), getElement("values")];

/** Return the state changes that load the URL parameters `vary` and `values`. */
export function parseSweepParams({ vary, values }, schemas = state.schemas) {
  if (!FORM_SETTINGS.includes(vary)) return { sweepSetting: "", sweepText: "" };
  const choices = vary === "dataset" ? state.datasets.map(({ id }) => id) : (schemas[vary].enum ?? []);
  return { sweepSetting: vary, sweepText: values ?? SUGGESTED_VALUES[vary] ?? choices.join("  ") };
}

export function getSweepParams() {
  const { sweepSetting, sweepText } = state;
  return { vary: sweepSetting, values: splitSweepValues(sweepSetting, sweepText).join(" ") };
}

export function renderSweep() {
  const { sweepSetting, sweepText, preview, formReset } = state;
  const names = SWEEPABLE_SETTINGS.filter((name) => name === sweepSetting || preview?.applicable.includes(name));
  renderOnChange(settingSelect, [String(names), sweepSetting], () => {
    const options = names.map((name) => ({ id: name, name: formatLabel(name) }));
    setOptions(settingSelect, [{ id: "", name: "Nothing" }, ...options], sweepSetting);
  });
  if (valuesInput.value !== sweepText) valuesInput.value = sweepText;
  getElement("values-field").hidden = !sweepSetting;
  renderOnChange(getElement("sweep"), [formReset], (details) => (details.open ||= Boolean(sweepSetting)));
  const runCount = splitSweepValues(sweepSetting, sweepText).length;
  setText(getElement("start"), sweepSetting ? `Start ${runCount} runs` : "Start training");
}

getElement("sweep").addEventListener("input", (event) => {
  event.stopPropagation();
  const isSettingChange = event.target === settingSelect;
  updateState(isSettingChange ? parseSweepParams({ vary: settingSelect.value }) : { sweepText: valuesInput.value });
});
