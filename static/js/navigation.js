// Writing a view's parameters to the URL.

import { formatRoute } from "./route.js";

/** A link changes `location.hash` before "hashchange" fires. In between, the URL must not be overwritten. */
const lastSeen = { hash: location.hash };
addEventListener("hashchange", () => (lastSeen.hash = location.hash));

/** Update the navigation link of `view`, and the URL if that view is current, without adding a history entry. */
export function saveRoute(view, params) {
  const link = document.querySelector(`nav [data-view="${view}"]`);
  link.href = formatRoute(view, params);
  if (!link.hasAttribute("aria-current") || location.hash !== lastSeen.hash) return;
  history.replaceState(null, "", link.href);
  lastSeen.hash = location.hash;
}
