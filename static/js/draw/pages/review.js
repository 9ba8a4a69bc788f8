// Reviewing the table: cell selection, navigation among flagged cells, and edits.

import { onSingleClick } from "../../components/actions.js";
import { createElement, getElement, setText } from "../../dom.js";
import { formatCount, formatPlural, formatProbability } from "../../format.js";
import { computeDistanceToBox, getBoxStyle, normalizeBox } from "../boxes.js";
import {
  getCharacterIndex,
  getCurrentPage,
  getPages,
  pad,
  selectCharacter,
  state,
  updateState,
  watchState,
} from "../state.js";
import { CellTable } from "./cell-table.js";
import { CloseUp } from "./close-up.js";
import { AXES, getGrid, isFlagged } from "./grid.js";
import { applyPageChanges } from "./pages.js";
import { pageViewer } from "./viewer.js";

const closeUp = new CloseUp(getElement("close-up"));
const cellTable = new CellTable(getElement("cells-frame"), {
  onEdit: setCellText,
  onAccept: acceptCell,
  onFocus: (cell) => isSameCell(cell, state.selectedCell) || goToCell(getCurrentPage(), cell, false),
});

const hasKeyboard = () => matchMedia("(pointer: fine)").matches;
const isSameCell = (first, second) => first.row === second?.row && first.column === second.column;
const getCurrentGrid = () => getGrid(getCurrentPage());
const getSelectionScope = (page) => `${page.key} ${getGrid(page).layout}`;

export const hasTable = () => getPages().length > 1 || getCurrentPage().lastPrediction?.numbers.length > 1;

/** If the selected row or column was dropped, the next one takes over. Return null for an empty grid. */
function getSelectedCell() {
  const grid = getCurrentGrid();
  const [row, column] = AXES.map(
    (axis) => grid.indices[axis].find((index) => index >= state.selectedCell[axis]) ?? grid.indices[axis].at(-1),
  );
  return row === undefined || column === undefined ? null : grid.getCell(row, column);
}

export function renderReview(pages, page) {
  const [grid, cell] = [getGrid(page), getSelectedCell()];
  renderFlaggedCount(pages);
  cellTable.renderGrid(page.key, grid, cell);
  getElement("editing").hidden = !cell;
  if (!cell) return;
  closeUp.renderBox(page, grid.getCellBox(cell));
  setText(getElement("cell-text"), cell.text);
  getElement("cell-text").style.setProperty("--length", cell.text.length);
  setText(getElement("cell-state"), describeCell(cell));
  getElement("remove-number").disabled = !cell.text;
  getElement("drop-words").hidden = !grid.createDropWordsEdits().length;
  for (const axis of AXES) getElement(`drop-${axis}`).disabled = grid.indices[axis].length < 2;
}

function renderFlaggedCount(pages) {
  const cells = pages.flatMap((page) => getGrid(page).filledCells);
  const count = cells.filter(isFlagged).length;
  const flaggedText = `${formatCount(count)} of ${formatCount(cells.length)} ${count === 1 ? "needs" : "need"} a look`;
  const isLoading = pages.some(({ isPending }) => isPending);
  const cleanText = isLoading ? "Reading…" : `${formatPlural(cells.length, "number")}, none unsure`;
  setText(getElement("unsure-count"), count ? flaggedText : cleanText);
  getElement("next-unsure").hidden = getElement("accept").hidden = !count;
}

function describeCell(cell) {
  if (!cell.text) return "Empty. Type to add a number.";
  if (cell.isChecked) return "Checked by you";
  return cell.text.includes("?") ? "? is a word, or no digit" : `${formatProbability(cell.confidence)} sure`;
}

/** Return the viewer's overlay. It is hidden from screen readers, which use the table. */
export function createCellBoxes() {
  const [{ picture, prediction }, grid, selectedCell] = [getCurrentPage(), getCurrentGrid(), getSelectedCell()];
  const cells = [...grid.filledCells.filter((cell) => cell !== selectedCell), selectedCell].filter(Boolean);
  return cells.map((cell) => {
    const box = grid.getCellBox(cell);
    const selector = `div.number${cell === selectedCell ? ".selected" : ""}${isFlagged(cell) ? ".unsure" : ""}`;
    const style = box && getBoxStyle(normalizeBox(box, picture, prediction.rotation));
    return box && createElement(selector, { style, "data-text": cell.text, "aria-hidden": "true" });
  });
}

/** Select the nearest cell, empty or not, within `tolerance` of `point`. Both are in input pixels. */
export function selectCellAtPoint(point, tolerance) {
  const [page, grid] = [getCurrentPage(), getCurrentGrid()];
  const distances = grid.rows.flat().map((cell) => [cell, computeDistanceToBox(grid.getCellBox(cell) ?? [], point)]);
  const [nearest] = distances.filter(([, distance]) => distance < tolerance).sort((a, b) => a[1] - b[1])[0] ?? [];
  if (nearest) setTimeout(() => goToCell(page, nearest)); // After the click event, which would take the focus back.
}

function goToCell(page, cell, shouldFocus = hasKeyboard()) {
  updateState({
    pageKey: page.key,
    selectedCell: { row: cell.row, column: cell.column, scope: getSelectionScope(page) },
  });
  if (cell.digits?.length) selectCharacter(cell.digits[0]);
  cellTable.revealSelectedCell(shouldFocus);
  const box = page.picture && getCurrentGrid().getCellBox(cell);
  if (box) pageViewer.revealBox(box);
}

/** Search all pages, wrapping around. Return whether there is a flagged cell. */
function goToNextFlaggedCell(shouldFocus) {
  const entries = getPages().flatMap((page) =>
    getGrid(page)
      .rows.flat()
      .map((cell) => [page, cell]),
  );
  const [{ key }, selectedCell] = [getCurrentPage(), getSelectedCell()];
  const index = entries.findIndex(([page, cell]) => page.key === key && isSameCell(cell, selectedCell));
  const next = [...entries.slice(index + 1), ...entries].find(([, cell]) => isFlagged(cell));
  if (next) goToCell(...next, shouldFocus);
  return Boolean(next);
}

function appendEdits(...newEdits) {
  const [page, { layout }] = [getCurrentPage(), getCurrentGrid()];
  const edits = [...page.edits, ...newEdits.map((edit) => ({ ...edit, layout }))];
  pad.pushContent(applyPageChanges(state.content, page.key, { edits }));
}

function setCellText({ row, column, box }, text) {
  appendEdits({ row, column, box, text });
}

/** When no flagged cell is left, Enter moves down, as in a spreadsheet. */
function acceptCell(cell, text, shouldFocus = true) {
  if (isFlagged(cell) || text !== cell.text) setCellText(cell, text);
  if (goToNextFlaggedCell(shouldFocus)) return;
  const grid = getCurrentGrid();
  const row = isFlagged(cell) ? cell.row : (grid.indices.row.find((index) => index > cell.row) ?? cell.row);
  goToCell(getCurrentPage(), grid.getCell(row, cell.column), shouldFocus);
}

function insertRowOrColumn(axis, direction) {
  const cell = getSelectedCell();
  const edit = getCurrentGrid().createInsertEdit(axis, cell, direction);
  appendEdits(edit);
  goToCell(getCurrentPage(), { row: cell.row, column: cell.column, [axis]: edit.at });
}

/** A new table starts at its first flagged cell. In a drawing, the cell follows the selected character. */
function synchronizeSelectedCell() {
  if (!hasTable() || state.isDrawing) return;
  const [page, grid] = [getCurrentPage(), getCurrentGrid()];
  const scope = getSelectionScope(page);
  const isNewScope = state.selectedCell?.scope !== scope;
  const characterCell = !page.file && grid.filledCells.find(({ digits }) => digits?.includes(getCharacterIndex()));
  const cell = characterCell || (isNewScope && (grid.rows.flat().find(isFlagged) ?? { row: 0, column: 0 }));
  if (cell) updateState({ selectedCell: { row: cell.row, column: cell.column, scope } });
  if (!(isNewScope && page.file && getSelectedCell())) return;
  const isFocusUnused = document.activeElement.matches("body, #choose-picture, .example");
  queueMicrotask(() => goToCell(page, getSelectedCell(), isFocusUnused && hasKeyboard())); // After rendering.
}

watchState(
  () => [
    hasTable() && getSelectionScope(getCurrentPage()),
    state.isDrawing,
    state.isPredictionStale,
    getCharacterIndex(),
  ],
  synchronizeSelectedCell,
);
getElement("next-unsure").addEventListener("click", () => goToNextFlaggedCell());
// The second click of a double click would apply to a cell that the user has not seen yet.
onSingleClick(getElement("accept"), () => acceptCell(getSelectedCell(), getSelectedCell().text, hasKeyboard()));
onSingleClick(getElement("remove-number"), () => setCellText(getSelectedCell(), ""));
onSingleClick(getElement("drop-words"), () => appendEdits(...getCurrentGrid().createDropWordsEdits()));
for (const axis of AXES) {
  onSingleClick(getElement(`drop-${axis}`), () => appendEdits({ drop: axis, at: getSelectedCell()[axis] }));
  onSingleClick(getElement(`${axis}-before`), () => insertRowOrColumn(axis, -1));
  onSingleClick(getElement(`${axis}-after`), () => insertRowOrColumn(axis, 1));
}
