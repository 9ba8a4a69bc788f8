// The router: shows the view that the URL fragment names.

import { connectionEvents } from "./api.js";
import { showLoadError } from "./components/actions.js";
import { getElement } from "./dom.js";
import "./draw/view.js";
import { formatLabel } from "./format.js";
import { createLatestRequest } from "./latest-request.js";
import { importModule } from "./lazy-import.js";
import { openLesson, reloadLesson } from "./lessons.js";
import { parseRoute } from "./route.js";
import { initializeSession } from "./session.js";

/** Each has a view.js that exports `enterView(params)`, and `leaveView()` if it has requests to stop. */
const VIEW_NAMES = ["draw", "train", "models", "class"];
const errorElement = getElement("page-problem");
const router = { sessionReady: null, currentView: null };

const navigationRequest = createLatestRequest({
  async request(signal, name, params) {
    const view = await importModule(`./${name}/view.js`);
    signal.throwIfAborted();
    if (view !== router.currentView) router.currentView?.leaveView?.();
    router.currentView = view;
    getElement(`${name}-view`).hidden = false;
    await router.sessionReady;
    return { view, params };
  },
  onSuccess: ({ view, params }) => view.enterView(params),
  onError: (error) => showLoadError(errorElement, error),
});

function showCurrentRoute() {
  const route = parseRoute(location.hash);
  const name = VIEW_NAMES.includes(route.view) ? route.view : "draw";
  const { lesson, ...params } = route.params;
  if (lesson !== undefined) openLesson(lesson);
  for (const link of document.querySelectorAll("[data-view]")) {
    const isCurrent = link.dataset.view === name;
    if (!isCurrent) getElement(`${link.dataset.view}-view`).hidden = true;
    link.ariaCurrent = isCurrent ? "page" : null;
  }
  document.title = `${formatLabel(name)} · digitlab`;
  errorElement.textContent = "";
  navigationRequest.sendRequest(name, params);
}

function synchronizeWithServer() {
  getElement("offline").hidden = true;
  router.sessionReady = initializeSession();
  reloadLesson();
  showCurrentRoute();
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  showCurrentRoute();
});
connectionEvents.addEventListener("disconnect", () => (getElement("offline").hidden = false));
connectionEvents.addEventListener("reconnect", synchronizeWithServer);
synchronizeWithServer();
