// The dialog of a writing round, which prompts for one digit after another and saves each drawing.

import { getElement, setText } from "../dom.js";
import { createStorageItem } from "../storage.js";
import { runAction } from "./actions.js";
import { isDot, Pad, rejectDot } from "./pad.js";

const [dialog, nextButton] = [getElement("round"), getElement("round-next")];
const pad = new Pad(getElement("round-pad"), () => (nextButton.disabled = pad.isBlank));
const [storedOpenRound, storedLastRound] = [createStorageItem("round is open"), createStorageItem("last round")];
const dialogState = { round: null, pendingSave: null };

/**
 * `round` has `name`, `digitCount`, `getRemainingDigits()`, `saveDrawing(content, label)` and `onClose()`.
 * An interrupted round continues where it stopped, with its unsaved strokes.
 */
export function openRound(round) {
  dialogState.round = round;
  if (storedLastRound.readValue() !== round.name) pad.resetContent();
  storedLastRound.writeValue(round.name);
  renderPrompt();
  if (!dialog.open) dialog.showModal();
  storedOpenRound.writeValue(round.name);
}

/** Reopen `round` if it was open before a reload. */
export function resumeRound(round) {
  if (storedOpenRound.readValue() === round.name && round.getRemainingDigits().length) openRound(round);
}

export const closeRound = () => dialog.close();

function renderPrompt() {
  const { digitCount, getRemainingDigits } = dialogState.round;
  const remainingDigits = getRemainingDigits();
  setText(getElement("round-prompt"), `Write the digit ${remainingDigits[0]}`);
  setText(getElement("round-count"), `${digitCount - remainingDigits.length + 1} of ${digitCount}`);
  getElement("round-progress").value = 1 - remainingDigits.length / digitCount;
  nextButton.disabled = pad.isBlank;
}

async function saveDrawing() {
  const [{ content }, remainingDigits] = [pad, dialogState.round.getRemainingDigits()];
  rejectDot(content.strokes);
  await dialogState.round.saveDrawing(content, remainingDigits[0]);
  pad.removeStrokes(content.strokes); // On a slow connection, the user may have started the next digit.
  if (nextButton.matches(":focus-visible")) pad.canvas.focus();
  if (remainingDigits.length > 1) renderPrompt();
  else closeRound();
}

async function advanceRound() {
  if (!pad.isBlank) dialogState.pendingSave ??= runAction(getElement("round-problem"), saveDrawing, nextButton);
  await dialogState.pendingSave;
  dialogState.pendingSave = null;
}

async function finishRound() {
  if (isDot(pad.content.strokes)) pad.resetContent();
  await advanceRound();
  if (pad.isBlank) closeRound();
}

pad.persistStrokes(createStorageItem("round pad"));
nextButton.addEventListener("click", advanceRound);
pad.canvas.addEventListener("keydown", ({ key }) => key === "Enter" && advanceRound());
getElement("round-clear").addEventListener("click", () => pad.clearContent());
getElement("end-round").addEventListener("click", finishRound);
addEventListener("hashchange", closeRound);
dialog.addEventListener("close", () => {
  storedOpenRound.writeValue(undefined);
  dialogState.round.onClose();
});
