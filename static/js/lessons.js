// The lesson panel beside the current view. It keeps its scroll position when a link opens an experiment.

import { getJson } from "./api.js";
import { renderError } from "./components/actions.js";
import { createElement, getElement, renderOnChange, replaceChildren } from "./dom.js";
import { createLatestRequest } from "./latest-request.js";
import { createStorageItem } from "./storage.js";
import { createStore } from "./store.js";

const [article, toggleButton] = [getElement("lesson"), getElement("open-lessons")];
const storedPosition = createStorageItem("lesson");

const { state, updateState, watchState, startRendering } = createStore({
  /** `{ id, top }`, or null while the panel is closed. An empty `id` is the table of contents. */
  position: storedPosition.readValue() ?? null,
  lesson: null,
  error: null,
});

const lessonRequest = createLatestRequest({
  request(signal) {
    const id = state.position?.id;
    return id === undefined
      ? null
      : getJson(id ? `/api/lessons/${encodeURIComponent(id)}` : "/api/lessons", { signal });
  },
  onSuccess: (lesson) => updateState({ lesson, error: null }),
  onError: (error) => updateState({ error }),
});

export const reloadLesson = () => lessonRequest.sendRequest();

/** An `id` of null closes the panel. */
export function openLesson(id) {
  updateState({ position: id === null ? null : { id } });
  reloadLesson();
}

function render() {
  const { position, lesson, error } = state;
  getElement("lessons").hidden = !position;
  toggleButton.ariaExpanded = Boolean(position);
  getElement("all-lessons").hidden = !position?.id;
  document.body.classList.toggle("studying", Boolean(position));
  renderError(getElement("lesson-problem"), error);
  renderOnChange(article, [lesson], () => {
    if (!lesson) return;
    replaceChildren(article, lesson.items ? createTableOfContents(lesson.items) : parseLesson(lesson.html));
    article.scrollTop = position.top ?? 0;
  });
}

/** `html` is trusted: the server renders it from the manual's Markdown, with raw HTML disabled. */
const parseLesson = (html) => [...new DOMParser().parseFromString(html, "text/html").body.children];

function createTableOfContents(lessons) {
  const createItem = ({ id, title }) => createElement("li", {}, createElement("a", { href: `#?lesson=${id}` }, title));
  return [createElement("h2", {}, "Lessons"), createElement("ol.contents", {}, lessons.map(createItem))];
}

watchState(
  () => [state.position],
  () => storedPosition.writeValue(state.position ?? undefined),
);

article.addEventListener("click", (event) => {
  const id = event.target.closest("a")?.hash.match(/^#\?lesson=([\w-]+)$/)?.[1];
  if (!id) return;
  event.preventDefault();
  openLesson(id);
  article.focus();
});
article.addEventListener("scroll", () => {
  if (state.position) updateState({ position: { ...state.position, top: article.scrollTop } });
});
toggleButton.addEventListener("click", ({ detail: clickCount }) => {
  if (clickCount > 1) return;
  openLesson(state.position ? null : "");
  if (state.position) article.focus();
});
getElement("all-lessons").addEventListener("click", () => openLesson(""));
getElement("close-lessons").addEventListener("click", () => {
  openLesson(null);
  toggleButton.focus();
});
startRendering(render);
