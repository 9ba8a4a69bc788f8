// The Draw view: predicts the pad's content, and shows the result.

import { renderError, runAction } from "../components/actions.js";
import { onFilesChosen, onFilesDropped } from "../components/file-input.js";
import { getElement } from "../dom.js";
import { renderAnswer } from "./answer.js";
import { renderCorrection } from "./correction.js";
import { createExampleButtons, findExample } from "./examples.js";
import { openPanel, renderInspector } from "./inspector/tabs.js";
import { loadModel, renderModelSelect } from "./model-select.js";
import { createCharacterBoxes, renderPadOverlay } from "./overlay.js";
import { renderExportButtons } from "./pages/export.js";
import { renderPageSelect } from "./pages/page-select.js";
import { applyPageChanges, createFileContent } from "./pages/pages.js";
import { createCellBoxes, hasTable, renderReview, selectCellAtPoint } from "./pages/review.js";
import { pageViewer } from "./pages/viewer.js";
import { loadPadContent, savePadContent } from "./persistence.js";
import "./prediction.js";
import {
  getCharacterIndex,
  getCurrentPage,
  getPages,
  pad,
  startRendering,
  state,
  storedModel,
  updateState,
  watchState,
} from "./state.js";

const viewElement = getElement("draw-view");

export function enterView(params) {
  const example = findExample(params.example);
  if (example) {
    pad.pushContent(example);
    updateState({ prediction: null });
  }
  loadModel(params.model ?? storedModel.readValue()?.id);
  openPanel(params.inside, params);
  if (example && params.inside && matchMedia("(width < 44rem)").matches) getElement("inside").scrollIntoView();
}

function render() {
  getElement("undo").disabled = !pad.canUndo;
  getElement("clear").disabled = pad.isBlank;
  renderError(getElement("draw-problem"), state.predictionError ?? state.modelListError);
  renderModelSelect();
  renderPadOverlay();
  renderAnswer();
  renderCorrection();
  renderInspector();
  if (!state.isDrawing) renderPages(); // Showing or hiding the table could move the pad under the pen.
}

function renderPages() {
  const pages = getPages();
  const page = getCurrentPage(pages);
  viewElement.classList.toggle("picture", Boolean(page.file));
  viewElement.classList.toggle("tabled", hasTable());
  renderPageSelect(pages, page);
  renderExportButtons(pages, page);
  if (hasTable()) renderReview(pages, page);
  if (!page.file) return;
  const createBoxes = () => (hasTable() ? createCellBoxes() : createCharacterBoxes(page.prediction, page.picture));
  pageViewer.renderPage(page);
  pageViewer.renderBoxes(
    [page.prediction, page.edits, hasTable(), state.selectedCell, getCharacterIndex()],
    () => page.prediction && createBoxes(),
  );
}

async function restorePad() {
  const { content, pageKey } = await loadPadContent();
  if (!(content?.files ?? content?.strokes ?? content?.pixels) || !pad.isBlank) return;
  updateState({ pageKey });
  pad.resetContent(content);
}

const openFiles = (files) => pad.pushContent(createFileContent(files));

watchState(
  () => [state.content, getCurrentPage().key, state.isDrawing],
  () => state.isDrawing || savePadContent(pad.isBlank ? {} : state.content, state.pageKey),
);
getElement("undo").addEventListener("click", () => pad.undoChange());
getElement("clear").addEventListener("click", () => pad.clearContent());
getElement("examples").append(...createExampleButtons((content) => pad.pushContent(content)));
onFilesChosen(getElement("choose-picture"), getElement("picture-file"), openFiles);
onFilesChosen(getElement("take-photo"), getElement("camera-file"), openFiles);
onFilesDropped(viewElement, openFiles);
pageViewer.onChange = (changes) => pad.pushContent(applyPageChanges(state.content, getCurrentPage().key, changes));
pageViewer.onTap = (point, tolerance) => hasTable() && selectCellAtPoint(point, tolerance);
startRendering(render);
runAction(getElement("page-problem"), restorePad);
