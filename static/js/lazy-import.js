import { connectionEvents, getJson } from "./api.js";

/** `path` is relative to this file. Browsers cache a failed import, so the page reloads once the server is back. */
export async function importModule(path) {
  try {
    return await import(path);
  } catch (error) {
    connectionEvents.addEventListener("reconnect", () => location.reload());
    await getJson("/health"); // Starts the reconnection loop if the server is unreachable.
    throw error;
  }
}
