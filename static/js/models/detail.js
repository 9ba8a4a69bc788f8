// The selected model's details, and renaming, deleting and exporting it.

import { deleteResource, getModelPath, patchJson } from "../api.js";
import { getDisplayName } from "../catalog.js";
import { bindAction, confirmDeletion, onSubmit, runAction } from "../components/actions.js";
import { renderMetrics } from "../components/metrics.js";
import { createSettingRows } from "../components/settings-table.js";
import {
  createElement,
  createIcon,
  createTableRow,
  getElement,
  renderOnChange,
  replaceChildren,
  setText,
} from "../dom.js";
import { formatCount, formatImageCount, formatLabel, formatPercent } from "../format.js";
import { formatRoute } from "../route.js";
import { canEdit, formatNameWithOwner } from "../session.js";
import { reloadAndSelect, state, updateState } from "./state.js";

const EXPORT_FORMATS = {
  safetensors: ["safetensors", "digitlab’s own file, with the settings and scores."],
  onnx: ["ONNX", "For onnxruntime, and so for most languages."],
  mat: [".mat", "Theta1, Theta2, … as in Ng’s course, for MATLAB and Octave."],
  json: ["JSON", "For network2.py in Nielsen’s book."],
};
const SHAPING_LAYER_LABELS = {
  convolution: "Convolution",
  maxpool: "Pooling",
  averagepool: "Average pooling",
  dense: "Dense",
};
const ELEMENTWISE_LAYER_LABELS = {
  ...{ relu: "ReLU", sigmoid: "Sigmoid", tanh: "Tanh", leakyrelu: "Leaky ReLU", elu: "ELU" },
  ...{ batchnorm: "Batch norm", rescale: "Rescaled", unitlength: "Rescaled" },
};

const [errorElement, renameForm, nameInput] = [
  getElement("model-problem"),
  getElement("renaming"),
  getElement("new-name"),
];

export function renderModelDetails() {
  const { model, isRenaming } = state;
  renameForm.hidden = !isRenaming;
  getElement("model-heading").hidden = isRenaming;
  renderOnChange(getElement("model-page"), [model], () => {
    setText(errorElement, "");
    setText(getElement("model-name"), formatNameWithOwner(model));
    getElement("draw-with").href = formatRoute("draw", { model: model.id });
    for (const id of ["rename", "delete-model"]) getElement(id).hidden = model.shipped || !canEdit(model);
    replaceChildren(getElement("model-notes"), ...model.notes.map((note) => createElement("p", {}, note)));
    renderMetrics(getElement("model-figures"), formatMetrics(model));
    replaceChildren(getElement("model-layers"), createLayerItems(model));
    replaceChildren(getElement("model-settings"), createTrainingRows(model));
    replaceChildren(
      getElement("exports"),
      ...Object.keys(EXPORT_FORMATS).map((format) => createExportItem(model, format)),
    );
  });
}

/** An imported model's `test_accuracy` is on MNIST, whatever it was trained on. */
function formatMetrics({ mnist_accuracy, test_accuracy, train_accuracy, scores, parameters, settings }) {
  const source = settings.dataset ? ` of ${getDisplayName(settings.dataset)}` : "";
  const trainingSource = source + (settings.extra_dataset ? " and a second set" : "");
  const hasOwnTestSet = test_accuracy != null && test_accuracy !== mnist_accuracy;
  return {
    "On MNIST’s 10,000 test images": formatPercent(mnist_accuracy),
    [`On ${formatImageCount(scores.test_images, "test")}${source}`]: hasOwnTestSet && formatPercent(test_accuracy),
    [`On ${formatImageCount(scores.train_images, "training")}${trainingSource}`]:
      train_accuracy != null && formatPercent(train_accuracy),
    Parameters: formatCount(parameters),
  };
}

/** One item for each layer that changes the shape. Elementwise layers are named in the preceding item. */
function createLayerItems({ side, layers, loss }) {
  const items = [{ size: `${side}×${side}`, labels: ["Input"] }];
  for (const { kind, shape } of layers) {
    if (kind in SHAPING_LAYER_LABELS) items.push({ size: formatShape(shape), labels: [SHAPING_LAYER_LABELS[kind]] });
    else if (kind in ELEMENTWISE_LAYER_LABELS) items.at(-1).labels.push(ELEMENTWISE_LAYER_LABELS[kind]);
  }
  items.at(-1).labels.push(loss.startsWith("softmax") ? "Softmax" : "Sigmoid");
  return items.map(({ size, labels }) => createElement("li", {}, createElement("strong", {}, size), labels.join(", ")));
}

/** Feature maps are square, and the last dimension of `shape` is their side. */
function formatShape(shape) {
  const [side, size] = [shape.at(-1), shape.reduce((product, length) => product * length)];
  return shape.length === 1 ? formatCount(size) : `${size / side ** 2} of ${side}×${side}`;
}

function createTrainingRows({ settings, loss }) {
  if (settings.optimizer) return createSettingRows(settings);
  return [createTableRow("Loss", formatLabel(loss)), createTableRow("The rest", "Not known: it was trained elsewhere")];
}

function createExportItem({ id, formats }, format) {
  const [label, description] = EXPORT_FORMATS[format];
  const isSupported = formats.includes(format);
  const unsupportedReason = formats.includes("mat")
    ? "This model is too large for it."
    : "It holds only dense layers of sigmoid units on pixels from 0 to 1.";
  const href = `${getModelPath(id)}/file?format=${format}`;
  const control = isSupported
    ? createElement("a.button", { href, download: true }, createIcon("download"), label)
    : createElement("button.button", { disabled: true }, createIcon("download"), label);
  return createElement("li", {}, control, createElement("p.hint", {}, isSupported ? description : unsupportedReason));
}

function closeRenameForm() {
  updateState({ isRenaming: false });
  getElement("rename").focus();
}

async function renameModel() {
  await patchJson(getModelPath(state.model.id), { name: nameInput.value });
  closeRenameForm();
  await reloadAndSelect({ model: state.model.id });
}

async function deleteModel() {
  const { id, name } = state.model; // An import may change the selection while the dialog is open.
  if (!(await confirmDeletion(name, "Its weights are lost for good, unless you export them first."))) return;
  await deleteResource(getModelPath(id));
  await reloadAndSelect({ model: state.model.id === id ? undefined : state.model.id });
}

getElement("rename").addEventListener("click", () => {
  updateState({ isRenaming: true, pendingParams: null });
  nameInput.value = state.model.name;
  nameInput.select();
});
renameForm.addEventListener("reset", closeRenameForm);
onSubmit(renameForm, ({ submitter }) => runAction(errorElement, renameModel, submitter));
bindAction(getElement("delete-model"), errorElement, deleteModel);
