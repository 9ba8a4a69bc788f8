// The form for joining the class, with its link or its code.

import { postJson, storedToken } from "../api.js";
import { onSubmit, runAction } from "../components/actions.js";
import { submitWithFieldErrors } from "../components/field-errors.js";
import { getElement } from "../dom.js";
import { getSession, storedInvitation } from "../session.js";
import { isMember, updateState } from "./state.js";

const form = getElement("joining");

export function renderJoinForm() {
  form.hidden = !getSession().shared || isMember();
  getElement("code-field").hidden = Boolean(storedInvitation.readValue());
}

export function focusJoinForm() {
  form.elements[storedInvitation.readValue() ? "name" : "code"].focus();
}

async function joinClass() {
  const invitation = storedInvitation.readValue();
  const body = { name: form.elements.name.value, code: invitation ? null : form.elements.code.value };
  try {
    const { token } = await postJson("/api/people", body, { token: invitation?.token ?? "" });
    storedToken.writeValue(token);
  } catch (error) {
    if (error.status === 401) storedInvitation.writeValue(undefined); // The link has expired. Ask for the code.
    updateState();
    throw error;
  }
  storedInvitation.writeValue(undefined);
  history.replaceState(null, "", invitation?.view || "#draw");
  location.reload();
  await new Promise(() => {}); // Keep the button busy until the page unloads.
}

onSubmit(form, () =>
  runAction(getElement("join-problem"), () => submitWithFieldErrors(form, joinClass), getElement("join")),
);
