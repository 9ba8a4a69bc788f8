// The Class view: the join form for guests, the round and the leaderboard for members, and the teacher's controls.

import { renderError } from "../components/actions.js";
import { getElement, setText } from "../dom.js";
import { formatMegabytes } from "../format.js";
import { saveRoute } from "../navigation.js";
import { getSession, hasPermission, onSessionChange } from "../session.js";
import { renderHandwriting, startClassRound } from "./handwriting.js";
import { focusJoinForm, renderJoinForm } from "./join.js";
import { renderLeaderboard } from "./leaderboard.js";
import { renderPeople } from "./people.js";
import { renderProjector } from "./projector.js";
import { classRequest, isMember, reloadClass, startRendering, state, updateState } from "./state.js";

const POLL_INTERVAL_MS = 2000;

export function enterView(params) {
  saveRoute("class", {});
  updateState({ isActive: true });
  if (!isMember()) return focusJoinForm();
  reloadClass();
  startClassRound({ onlyResume: !params.write });
}

export function leaveView() {
  updateState({ isActive: false });
  classRequest.abortRequest();
}

function render() {
  if (!state.isActive) return;
  getElement("no-class").hidden = getSession().shared;
  getElement("in-class").hidden = !isMember();
  for (const element of document.querySelectorAll("[data-teachers]")) element.hidden = !hasPermission("lead");
  getElement("own-part").hidden = hasPermission("lead");
  renderJoinForm();
  renderError(getElement("class-problem"), state.error);
  if (!state.leaderboard) return;
  renderLeaderboard();
  renderHandwriting();
  if (!state.classroom) return renderStudentSummary();
  renderProjector();
  renderPeople();
}

function renderStudentSummary() {
  const { person, rules } = getSession();
  const usage = `You have stored ${formatMegabytes(person.stored_bytes)} of ${rules.quota_megabytes} MB`;
  setText(getElement("own-name"), `You are ${person.name}`);
  setText(getElement("own-limits"), `${usage}, and each of your runs may take ${rules.time_limit} s.`);
}

setInterval(() => state.isActive && isMember() && !document.hidden && classRequest.scheduleRequest(), POLL_INTERVAL_MS);
onSessionChange(() => updateState());
startRendering(render);
