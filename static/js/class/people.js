// The teacher's controls: the student list, the limits, new links, and deleting the class.

import { deleteResource, patchJson, postJson, rotateToken } from "../api.js";
import { bindAction, confirmAction, confirmDeletion, onSubmit, runAction } from "../components/actions.js";
import { createDeleteButton } from "../components/delete-button.js";
import { submitWithFieldErrors } from "../components/field-errors.js";
import { createElement, getElement, renderList, setText } from "../dom.js";
import { parseFields, ValidationError } from "../errors.js";
import { formatMegabytes } from "../format.js";
import { parseNumber } from "../numbers.js";
import { reloadClass, state, updateState } from "./state.js";

const [peopleErrorElement, limitsErrorElement] = [getElement("people-problem"), getElement("limits-problem")];
const [peopleList, limitsForm] = [getElement("people"), getElement("limits")];

export function renderPeople() {
  getElement("nobody").hidden = state.people.length > 0;
  const isEditingName = peopleList.querySelector("input:focus");
  if (!isEditingName) renderList(peopleList, state.people, createPersonItem);
  for (const input of limitsForm.querySelectorAll("input")) input.defaultValue = state.classroom[input.name];
  setText(getElement("limits-saved"), state.areLimitsSaved ? "Saved." : "");
}

function createPersonItem({ id, name, stored_bytes }) {
  async function renamePerson() {
    try {
      await patchJson(`/api/people/${id}`, { name: input.value });
    } catch (error) {
      input.value = name;
      throw error;
    }
    reloadClass();
  }

  const onchange = () => runAction(peopleErrorElement, renamePerson);
  const input = createElement("input", { value: name, "aria-label": `Nickname of ${name}`, maxlength: 30, onchange });
  const deleteButton = createDeleteButton(`Remove ${name}`, peopleErrorElement, () => deletePerson(id, name));
  return createElement("li", {}, input, createElement("span.hint", {}, formatMegabytes(stored_bytes)), deleteButton);
}

async function deletePerson(id, name) {
  const consequence =
    "Their runs, models, data sets and drawings are lost for good. To keep them out, make new links too.";
  if (await confirmDeletion(name, consequence)) await deleteResource(`/api/people/${id}`).then(reloadClass);
}

async function saveLimits() {
  updateState({ areLimitsSaved: false });
  const { values, errors } = parseFields(new FormData(limitsForm), parseNumber);
  if (errors.length) throw new ValidationError(errors);
  await patchJson("/api/class", values);
  updateState({ areLimitsSaved: true });
}

async function regenerateLinks() {
  const consequence = "The class’s link, the code and your own link end. This browser and all who have joined stay in.";
  if (!(await confirmAction("Make new links?", consequence, "Make them"))) return;
  await rotateToken(postJson("/api/class/links").then(({ owner_token }) => owner_token));
  reloadClass();
}

async function deleteClass() {
  const consequence =
    "Everyone is removed, with all their work and writing, and the class’s link ends. Your own work stays.";
  if (!(await confirmAction("Clear the class away?", consequence, "Clear it away"))) return;
  await deleteResource("/api/class");
  reloadClass();
}

onSubmit(limitsForm, ({ submitter }) =>
  runAction(limitsErrorElement, () => submitWithFieldErrors(limitsForm, saveLimits), submitter),
);
bindAction(getElement("new-links"), limitsErrorElement, regenerateLinks);
bindAction(getElement("clear-class"), limitsErrorElement, deleteClass);
