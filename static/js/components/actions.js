// User actions and their errors: busy buttons, error messages, and confirmation dialogs.

import { getElement, renderOnChange } from "../dom.js";
import { ConnectionError, formatError } from "../errors.js";

/** A new `message` is scrolled into view, also from behind the sticky pad. */
export function showErrorMessage(element, message) {
  if (element.textContent === message) return;
  element.textContent = message;
  if (message) element.scrollIntoView({ block: "nearest" });
}

/** Show or clear the error of a load. A lost connection has its own banner, and the view reloads on reconnection. */
export function showLoadError(element, error) {
  showErrorMessage(element, !error || error instanceof ConnectionError ? "" : formatError(error));
}

/** Writes only when `error` changes, so `runAction` can share the element. */
export function renderError(element, error) {
  renderOnChange(element, [error], () => showLoadError(element, error));
}

/** Await `action` while `button` is marked busy and ignores clicks. A failure is shown in `errorElement`. */
export async function runAction(errorElement, action, button) {
  if (button?.ariaBusy) return;
  errorElement.textContent = "";
  if (button) button.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    showErrorMessage(errorElement, formatError(error));
  } finally {
    if (button) button.ariaBusy = null;
  }
}

export function bindAction(button, errorElement, action) {
  button.addEventListener("click", () => runAction(errorElement, action, button));
}

export function onSubmit(form, listener) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    listener(event);
  });
}

/** Ignores the second click of a double click. */
export function onSingleClick(element, listener) {
  element.addEventListener("click", ({ detail: clickCount }) => clickCount < 2 && listener());
}

export const confirmDeletion = (name, consequence) => confirmAction(`Delete “${name}”?`, consequence, "Delete");

/** Resolves to whether the user confirmed. */
export function confirmAction(question, consequence, confirmLabel) {
  const dialog = getElement("confirm");
  getElement("confirm-question").textContent = question;
  getElement("confirm-consequence").textContent = consequence;
  dialog.querySelector("[value=delete]").textContent = confirmLabel;
  dialog.querySelector("[value=keep]").textContent = confirmLabel === "Delete" ? "Keep it" : "Cancel";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "delete"), { once: true });
  });
}

/** The first click of a double click may move another control under the pointer. Do not activate that control. */
function suppressRetargetedClicks() {
  let firstControl = null;
  function handleClick(event) {
    const control = event.target.closest("button, a, summary");
    if (event.detail === 1) firstControl = control;
    if (event.detail < 2 || !control || control === firstControl) return;
    event.preventDefault();
    event.stopPropagation();
  }
  document.addEventListener("click", handleClick, { capture: true });
}

suppressRetargetedClicks();
