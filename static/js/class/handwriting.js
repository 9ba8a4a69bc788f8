// The class's handwriting: opening and closing rounds, writing the ten digits, and the teacher's list of drawings.

import { deleteResource, patchJson, postJson } from "../api.js";
import { bindAction, confirmDeletion, onSingleClick, runAction } from "../components/actions.js";
import { createDeleteButton } from "../components/delete-button.js";
import { closeRound, openRound, resumeRound } from "../components/round-dialog.js";
import { createTile } from "../components/tile.js";
import { createElement, getElement, renderList, setText } from "../dom.js";
import { DIGITS, formatPlural } from "../format.js";
import { getSession, onSessionChange, refreshSession } from "../session.js";
import { drawingCatalog, reloadClass, state, updateState } from "./state.js";

const [errorElement, toggleButton] = [getElement("writing-problem"), getElement("toggle-round")];

const classRound = {
  name: "class",
  digitCount: DIGITS.length,
  getRemainingDigits: () => state.remainingDigits,
  async saveDrawing(content, label) {
    await postJson("/api/class/drawings", { ...content, label });
    updateState({ remainingDigits: state.remainingDigits.slice(1) });
  },
  onClose: () => refreshSession().then(reloadClass),
};

const isRoundOpen = () => (state.classroom ?? getSession().rules).round_is_open;

/** With `onlyResume`, the dialog opens only if it was open before a reload. */
export function startClassRound({ onlyResume }) {
  updateState({ remainingDigits: getSession().to_write });
  if (!onlyResume && state.remainingDigits.length) openRound(classRound);
  else resumeRound(classRound);
}

export function renderHandwriting() {
  const canWrite = isRoundOpen() && getSession().to_write.length > 0;
  const status = canWrite ? "A round is open." : isRoundOpen() ? "You have written all ten." : "No round is open.";
  const total = formatPlural(state.leaderboard.drawings, "digit");
  setText(getElement("writing-state"), `${status} The class has written ${total}.`);
  setText(toggleButton, isRoundOpen() ? "End the round" : "Start a round");
  getElement("write-digits").hidden = !canWrite;
  getElement("more-writing").hidden = !state.drawings?.next;
  renderList(getElement("class-drawings"), state.drawings?.items ?? [], createDrawingItem);
}

function createDrawingItem({ id, label, pixels, person_name }) {
  const name = `${person_name}’s ${label}`;
  const deleteButton = createDeleteButton(`Remove ${name}`, errorElement, () => deleteDrawing(id, name));
  const caption = createElement("span", {}, createElement("strong", {}, label), deleteButton);
  return createElement("li", { title: person_name }, createTile(pixels), caption);
}

export async function deleteDrawing(id, name) {
  if (!(await confirmDeletion(name, "While the round is open, its writer is asked for that digit again."))) return;
  await deleteResource(`/api/class/drawings/${id}`);
  reloadClass();
}

async function toggleRound() {
  await patchJson("/api/class", { round_is_open: !isRoundOpen() });
  await refreshSession();
  await reloadClass();
}

getElement("all-writing").addEventListener("toggle", ({ target }) => {
  updateState({ isDrawingListOpen: target.open });
  reloadClass();
});
getElement("write-digits").addEventListener("click", () => startClassRound({ onlyResume: false }));
bindAction(getElement("more-writing"), errorElement, () => {
  drawingCatalog.extendLimit();
  return reloadClass();
});
onSingleClick(toggleButton, () => runAction(errorElement, toggleRound, toggleButton));
onSessionChange(() => state.isActive && !getSession().rules?.round_is_open && closeRound());
