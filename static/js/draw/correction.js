// The "Wrong?" form, which saves the correct label for one character of the prediction.

import { deleteResource, postJson } from "../api.js";
import { onSingleClick, runAction } from "../components/actions.js";
import { enableRovingTabindex } from "../components/keyboard-navigation.js";
import { rejectDot } from "../components/pad.js";
import { createTile } from "../components/tile.js";
import { createElement, getElement, renderChildren, setText } from "../dom.js";
import { DIGITS } from "../format.js";
import { revealPanel } from "./inspector/tabs.js";
import { getCharacterIndex, getInspectionBody, state, updateState, watchState } from "./state.js";

/** `state.correctionTarget` is a character index, this value, or null until the user has picked one of several. */
const WHOLE_INPUT = "whole";
const MAX_CANDIDATES = 12;

const [toggleButton, form] = [getElement("correct"), getElement("correction")];
const [candidateList, errorElement] = [getElement("wrong-marks"), getElement("correction-problem")];

const getCharacters = () => state.prediction?.digits ?? [];

/** Return character indices. Beyond MAX_CANDIDATES, only those of the selected number are offered. */
function getCandidates() {
  if (getCharacters().length <= MAX_CANDIDATES) return [...getCharacters().keys()];
  return state.prediction.numbers.find((number) => number.digits.includes(getCharacterIndex()))?.digits ?? [];
}

export function renderCorrection() {
  const { prediction, isCorrectionOpen, correctionTarget, savedCorrection } = state;
  const characterCount = getCharacters().length;
  // With a stale prediction, the label could be saved for the wrong character.
  toggleButton.disabled = form.inert = state.isPredictionStale;
  toggleButton.hidden = !characterCount;
  toggleButton.ariaExpanded = isCorrectionOpen;
  form.hidden = !isCorrectionOpen;
  renderChildren(getElement("corrected"), [savedCorrection], () => savedCorrection && createReceipt(savedCorrection));
  if (!isCorrectionOpen) return;
  renderChildren(candidateList, [prediction, getCharacterIndex(), correctionTarget], () => [
    getCandidates().map(createCandidateButton),
    characterCount > 1 &&
      characterCount <= MAX_CANDIDATES &&
      createTargetButton(WHOLE_INPUT, null, "All of it is one digit"),
  ]);
  setText(
    getElement("wrong-question"),
    correctionTarget === null ? "Which mark is wrong?" : "Which digit did you mean?",
  );
  for (const button of getElement("keypad").children) button.disabled = correctionTarget === null;
}

function createCandidateButton(index) {
  const { image, digit } = getCharacters()[index];
  return createTargetButton(index, `Mark ${index + 1}, read as ${digit ?? "?"}`, createTile(image), digit ?? "?");
}

function createTargetButton(target, label, ...children) {
  const attributes = {
    "aria-pressed": String(target === state.correctionTarget),
    "data-key": target,
    "aria-label": label,
  };
  return createElement(
    "button.button",
    { ...attributes, onclick: () => updateState({ correctionTarget: target }) },
    children,
  );
}

function createReceipt({ id, pixels, label, isDeleted }) {
  if (isDeleted) return "It is not kept any more.";
  const onclick = ({ currentTarget }) => runAction(errorElement, () => deleteCorrection(id), currentTarget);
  return [
    createTile(pixels),
    `Kept as your ${label}.`,
    createElement("button.link", { onclick }, "Undo"),
    createElement("button.link", { onclick: () => revealPanel("teach") }, "Teach it your hand"),
  ];
}

function setCorrectionOpen(isCorrectionOpen) {
  updateState({ isCorrectionOpen, correctionTarget: getCharacters().length === 1 ? 0 : null });
}

async function saveCorrection(label) {
  const digit = state.correctionTarget === WHOLE_INPUT ? undefined : state.correctionTarget;
  const body = { ...getInspectionBody(), digit, label, held_out: false };
  rejectDot(body.strokes);
  const { id, pixels } = await postJson("/api/corrections", body);
  updateState({ isCorrectionOpen: false, savedCorrection: { id, pixels, label } });
  toggleButton.focus();
}

async function deleteCorrection(id) {
  await deleteResource(`/api/corrections/${id}`);
  updateState({ savedCorrection: { isDeleted: true } });
}

function createKeypadButton(label) {
  const onclick = ({ currentTarget }) => runAction(errorElement, () => saveCorrection(label), currentTarget);
  return createElement("button.button", { onclick }, label);
}

watchState(
  () => [JSON.stringify(getCandidates().map((index) => getCharacters()[index].image))],
  () => {
    errorElement.textContent = "";
    updateState({ savedCorrection: null });
    setCorrectionOpen(state.isCorrectionOpen && getCharacters().length > 0);
  },
);
getElement("keypad").append(...DIGITS.map(createKeypadButton));
onSingleClick(toggleButton, () => setCorrectionOpen(!state.isCorrectionOpen));
enableRovingTabindex(candidateList);
