// Validation errors, each shown at its own input.

import { formatFieldErrors, ValidationError } from "../errors.js";
import { showLoadError } from "./actions.js";

/**
 * Show each of `error.errors` in the element of `form` whose `data-field` names it, and mark the input that this
 * element describes as invalid. Return an error with whatever has no such element, or null. A null `error` clears all.
 */
export function showFieldErrors(form, error) {
  const remaining = new Set(error?.errors);
  const invalidOutputs = [];
  for (const output of form.querySelectorAll("[data-field]")) {
    const errors = [...remaining].filter(({ field }) => field === output.dataset.field);
    errors.forEach((fieldError) => remaining.delete(fieldError));
    const message = formatFieldErrors(errors);
    if (message && message !== output.textContent) invalidOutputs.push(output);
    if (message !== output.textContent) output.textContent = message;
    form.querySelector(`[aria-describedby~="${output.id}"]`).ariaInvalid = message ? true : null;
    if (message) revealField(output);
  }
  invalidOutputs[0]?.scrollIntoView({ block: "nearest" });
  if (!error?.errors?.length) return error ?? null;
  return remaining.size ? new ValidationError([...remaining]) : null;
}

/** Show the errors of a load at the fields of `form`, and the rest in `errorElement`. */
export function showFormErrors(form, errorElement, error) {
  showLoadError(errorElement, showFieldErrors(form, error));
}

/** Await `submit`, show its errors at the fields of `form`, and throw the rest. */
export async function submitWithFieldErrors(form, submit) {
  showFieldErrors(form, null);
  try {
    await submit();
  } catch (error) {
    const remainingError = showFieldErrors(form, error);
    if (remainingError) throw remainingError;
  }
}

function revealField(output) {
  output.parentElement.hidden = false;
  for (let details = output; (details = details.parentElement.closest("details"));) details.open = true;
}
