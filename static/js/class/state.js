// The state of the Class view, and the request that loads it.

import { getJson } from "../api.js";
import { Catalog } from "../catalog.js";
import { createLatestRequest } from "../latest-request.js";
import { getSession, hasPermission } from "../session.js";
import { createStore } from "../store.js";

export const { state, updateState, startRendering } = createStore({
  isActive: false,
  leaderboard: null,
  /** These three are loaded only for the teacher. */
  classroom: null,
  people: null,
  drawings: null,
  error: null,
  isDrawingListOpen: false,
  selectedAddress: null,
  areLimitsSaved: false,
  /** Tracked here during a round, because the polled session may be one digit behind. */
  remainingDigits: [],
});

export const drawingCatalog = new Catalog("/api/class/drawings", 50);

export const isMember = () => Boolean(getSession().shared) && hasPermission("change");

export const classRequest = createLatestRequest({
  async request(signal) {
    const isTeacher = hasPermission("lead");
    const [leaderboard, classroom, people, drawings] = await Promise.all([
      getJson("/api/class/board", { signal }),
      isTeacher ? getJson("/api/class", { signal }) : null,
      isTeacher ? getJson("/api/people", { signal }).then(({ items }) => items) : null,
      isTeacher && state.isDrawingListOpen ? drawingCatalog.loadItems(signal) : null,
    ]);
    return { leaderboard, classroom, people, drawings };
  },
  onSuccess: (responses) => updateState({ ...responses, error: null }),
  onError: (error) => updateState({ error }),
});

export const reloadClass = () => classRequest.sendRequest();
