// The focused run, or else the form's settings, as a link, a command and a curl call.

import { copyText } from "../components/clipboard.js";
import { getElement, setText } from "../dom.js";
import { createLatestRequest } from "../latest-request.js";
import { formatRoute } from "../route.js";
import { getSession, hasPermission } from "../session.js";
import { fetchPreview, resetForm, SHELL } from "./form.js";
import { describeUnknownParams, formatSettingValue } from "./settings.js";
import { getFocusedJob, getValidPreview, state, updateState, watchState } from "./state.js";

const jobPreviewRequest = createLatestRequest({
  request: (signal) => getFocusedJob() && fetchPreview(getFocusedJob().settings, signal),
  onSuccess: (jobPreview) => updateState({ jobPreview }),
  onError: (jobPreviewError) => updateState({ jobPreviewError }),
});

/** Return the URL parameters for `preview`, or null if the form cannot represent its settings. */
function getFormParams(preview) {
  if (!preview) return null;
  const overrides = Object.entries(preview.changes).map(([name, value]) => [name, formatSettingValue(value)]);
  const params = { preset: preview.settings.preset, ...Object.fromEntries(overrides) };
  return describeUnknownParams(state.presets, params) ? null : params;
}

export function renderShare() {
  const [job, error] = [getFocusedJob(), state.jobPreviewError];
  const preview = job ? state.jobPreview : getValidPreview();
  const params = getFormParams(preview);
  const origin = (hasPermission("lead") && getSession().address) || location.origin;
  const subject = job ? `The run “${job.name}”.` : "The settings in the form.";
  const shellNote = SHELL === "posix" ? "" : " The command and the call are for PowerShell.";
  setText(getElement("share-of"), error ? `“${job.name}” cannot be run again. ${error.message}` : subject + shellNote);
  setText(getElement("share-link"), params ? `${origin}/${formatRoute("train", params)}` : "–");
  setText(getElement("share-command"), preview?.command ?? "–");
  setText(getElement("share-curl"), preview?.curl ?? "–");
  getElement("load-settings").hidden = !(job && params);
}

watchState(
  () => [getFocusedJob()?.id],
  () => {
    updateState({ jobPreview: null, jobPreviewError: null });
    jobPreviewRequest.sendRequest();
  },
);
getElement("load-settings").addEventListener("click", () => {
  resetForm({ ...getFormParams(state.jobPreview), name: undefined }); // The default name follows later changes.
  getElement("changes").open = true;
  getElement("settings").scrollIntoView({ block: "nearest" });
});
for (const button of document.querySelectorAll("[data-copies]")) {
  button.addEventListener("click", () => copyText(getElement(button.dataset.copies).textContent, button));
}
