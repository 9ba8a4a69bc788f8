// The current user and their permissions. The server enforces them; the page only disables controls in advance.

import { getJson, storedToken } from "./api.js";
import { createElement, getElement, renderChildren } from "./dom.js";
import { createLatestRequest } from "./latest-request.js";
import { createStorageItem } from "./storage.js";
import { createStore } from "./store.js";

const POLL_INTERVAL_MS = 4000;

/** `{ token, view }` of the class link that was opened, until the user has picked a nickname. */
export const storedInvitation = createStorageItem("invitation");

const { state, updateState, watchState, startRendering } = createStore({ session: { role: "guest" }, linkError: null });

/** Return the latest response of GET /api/session. */
export const getSession = () => state.session;
export const onSessionChange = (listener) => watchState(() => [state.session], listener);

/** `permission` is "change" for editing one's own work, or "lead" for managing the class. */
export const hasPermission = (permission) =>
  permission === "lead" ? state.session.shared && state.session.role === "owner" : state.session.role !== "guest";
export const isOwnedByOther = ({ person }) => Boolean(person) && person !== (state.session.person?.id ?? "owner");
export const canEdit = (item) => state.session.role === "owner" || (hasPermission("change") && !isOwnedByOther(item));
export const formatNameWithOwner = (item) => (isOwnedByOther(item) ? `${item.name} · ${item.person_name}` : item.name);

const sessionRequest = createLatestRequest({
  request: (signal) => getJson("/api/session", { signal }),
  onSuccess(session) {
    // The user was removed from the class, or signed in as someone else in another tab. All view state is invalid.
    if (session.person?.id !== state.session.person?.id) location.reload();
    else updateState({ session });
  },
  onError() {}, // The next poll retries.
});

export const refreshSession = () => sessionRequest.sendRequest();

/** Load the session, disable the controls whose `data-needs` permission is missing, and show `data-without` notes. */
export async function initializeSession() {
  await consumeLinkToken();
  updateState({ session: await getJson("/api/session") });
  for (const control of document.querySelectorAll("[data-needs]"))
    control.disabled = !hasPermission(control.dataset.needs);
  for (const note of document.querySelectorAll("[data-without]")) note.hidden = hasPermission(note.dataset.without);
}

/** Remove the token from the URL, which may be copied. The class link never downgrades a signed-in user. */
async function consumeLinkToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  const [linkSession, ownSession] = await Promise.all([getJson("/api/session", { token }), getJson("/api/session")]);
  history.replaceState(null, "", `/${location.hash}`);
  if (linkSession.role === "guest") {
    updateState({ linkError: linkSession.ended ?? "This link is not one of this server’s. Ask for a new one." });
  } else if (linkSession.person && linkSession.person.id !== "class") {
    storedToken.writeValue(token);
  } else if (ownSession.role === "guest") {
    storedToken.writeValue(undefined);
    storedInvitation.writeValue({ token, view: location.hash });
    location.replace("#class");
  }
}

function render() {
  const { session, linkError } = state;
  const errorText = linkError ?? session.ended;
  const hasDigitsToWrite = session.role === "class" && session.to_write.length > 0;
  document.querySelector("[data-view=class]").hidden = !session.shared;
  renderChildren(getElement("notice"), [errorText, hasDigitsToWrite], () => {
    const link = createElement("a", { href: "#class?write=1" }, "Write them");
    return errorText ?? (hasDigitsToWrite && ["The teacher asks everyone to write the ten digits. ", link]);
  });
}

setInterval(() => state.session.shared && !document.hidden && sessionRequest.scheduleRequest(), POLL_INTERVAL_MS);
startRendering(render);
