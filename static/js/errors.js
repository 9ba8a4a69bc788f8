// Error types. `errors` is a list of `{ field, detail }`, one per invalid field, as in the API's problem responses.

import { formatLabel } from "./format.js";

export class ConnectionError extends Error {
  message = "That did not get through to the server. Try again.";
}

export class ApiError extends Error {
  constructor(status, { detail = `The server answered with status ${status}.`, errors = [] } = {}) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export class ValidationError extends Error {
  constructor(errors) {
    super(formatFieldErrors(errors));
    this.errors = errors;
  }
}

export const formatFieldErrors = (errors) =>
  errors.map(({ field, detail }) => `${formatLabel(field)}: ${detail}`).join(" ");

/** Return the message of `error`, with the page's labels in place of the API's field names. */
export const formatError = (error) => (error.errors?.length ? formatFieldErrors(error.errors) : error.message);

/** Call `parse(field, text)` for each entry. Return the valid `values` by field, and the `errors` of the others. */
export function parseFields(entries, parse) {
  const [values, errors] = [{}, []];
  for (const [field, text] of entries) {
    try {
      values[field] = parse(field, text);
    } catch (error) {
      if (!(error instanceof ValidationError)) throw error;
      errors.push(...error.errors);
    }
  }
  return { values, errors };
}
