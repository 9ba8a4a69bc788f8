// The URL fragment holds the view and its parameters, as in #train?preset=ng&l2=10, so it can be reloaded and shared.

export function parseRoute(hash) {
  const [view, ...query] = hash.slice(1).split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export const formatRoute = (view, params = {}) => `#${view}${formatQuery(params).replaceAll("%2C", ",")}`;

/** Null, undefined and empty values are omitted. */
export function formatQuery(params) {
  const entries = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}
