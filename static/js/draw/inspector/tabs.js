// The tabbed panels beside the pad.

import { showLoadError } from "../../components/actions.js";
import { enableRovingTabindex } from "../../components/keyboard-navigation.js";
import { getElement } from "../../dom.js";
import { createLatestRequest } from "../../latest-request.js";
import { importModule } from "../../lazy-import.js";
import { getPanelPrediction, saveDrawRoute, state, updateState } from "../state.js";

const PANEL_NAMES = ["network", "backprop", "steps", "evidence", "compare", "teach"];

/** The panels' code is loaded on first use, to keep the initial download small. */
const enterRequest = createLatestRequest({
  request: async (_signal, params) => ({ params, panelModules: await importModule("./draw/inspector/panels.js") }),
  onSuccess: enterCurrentPanel,
  onError: (error) => showLoadError(getElement("page-problem"), error),
});

/** An unknown `name` closes the panels. */
export function openPanel(name, params = {}) {
  updateState({ panel: PANEL_NAMES.includes(name) ? name : null });
  if (state.panelModules) enterCurrentPanel({ params, panelModules: state.panelModules });
  else if (state.panel) enterRequest.sendRequest(params);
}

function enterCurrentPanel({ params, panelModules }) {
  updateState({ panelModules });
  panelModules[state.panel]?.enterPanel?.(params);
}

/** Open a panel, focus its tab, and scroll to it. */
export function revealPanel(name) {
  selectTab(name);
  getElement(`${name}-tab`).focus({ preventScroll: true });
  getElement("inside").scrollIntoView();
}

export function renderInspector() {
  const { panel, panelModules, prediction } = state;
  const hasContent = panel === "teach" || prediction?.digits.length > 0;
  getElement("draw-view").classList.toggle("open", panel !== null);
  getElement("inside").hidden = panel === null;
  getElement("no-ink").hidden = hasContent;
  for (const name of PANEL_NAMES) {
    Object.assign(getElement(`${name}-tab`), { ariaSelected: name === panel, tabIndex: name === panel ? 0 : -1 });
    Object.assign(getElement(name), { hidden: !(hasContent && name === panel), inert: !panelModules });
  }
  if (panel === "teach" || (panel && getPanelPrediction(panel))) panelModules?.[panel].renderPanel(prediction);
}

function selectTab(name) {
  openPanel(name);
  saveDrawRoute();
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => revealPanel(button.dataset.opens));
}
for (const name of PANEL_NAMES) getElement(`${name}-tab`).addEventListener("click", () => selectTab(name));
enableRovingTabindex(getElement("inside").querySelector("[role=tablist]"));
getElement("close-inside").addEventListener("click", () => {
  selectTab(null);
  getElement("look-inside").focus();
});
