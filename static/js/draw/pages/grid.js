// A page's table: the prediction with the user's edits replayed on it.
//
// An edit is `{ row, column, box, text }`, `{ add, at }` or `{ drop, at }`, where `add` and `drop` name an axis, "row"
// or "column". Edits are persisted in this form. The index `at` is stable, so an inserted row or column gets a
// fractional one. Each edit records its `layout`. After a rotation or crop, only edits with a `box` still apply.

import { computeOverlap } from "../boxes.js";

export const AXES = ["row", "column"];
const MIN_CONFIDENCE = 0.9;
const MIN_BOX_OVERLAP = 0.7;
const WORD_PATTERN = /^\D*\?\D*$/;

/** Return whether `cell` needs review. */
export const isFlagged = (cell) => !cell.isChecked && cell.confidence < MIN_CONFIDENCE;

export class Grid {
  #cells = new Map();

  constructor({ prediction, edits, input }) {
    const numbers = prediction?.numbers ?? [];
    const listIndices = (axis) => [...Array(Math.max(-1, ...numbers.map((number) => number[axis])) + 1).keys()];
    this.layout = JSON.stringify([prediction?.rotation, input.region]);
    this.isSideways = prediction?.rotation % 180 === 90;
    this.indices = { row: listIndices("row"), column: listIndices("column") };
    for (const number of numbers) this.#setCell(number);
    for (const edit of edits) this.#applyEdit(edit);
  }

  /** Arrays of cells, including the empty ones. */
  get rows() {
    return this.indices.row.map((row) => this.indices.column.map((column) => this.getCell(row, column)));
  }

  get filledCells() {
    return [...this.#cells.values()].filter(({ text }) => text);
  }

  getCell(row, column) {
    return this.#cells.get(`${row} ${column}`) ?? { row, column, text: "" };
  }

  /** The box of an empty cell is inferred from the nearest boxes in its row and in its column. */
  getCellBox(cell) {
    if (cell.box) return cell.box;
    const findNearestBox = (axis, crossAxis) =>
      [...this.#cells.values()]
        .filter((other) => other.box && other[axis] === cell[axis])
        .sort((a, b) => Math.abs(a[crossAxis] - cell[crossAxis]) - Math.abs(b[crossAxis] - cell[crossAxis]))[0]?.box;
    const [columnBox, rowBox] = [findNearestBox("column", "row"), findNearestBox("row", "column")];
    return rowBox && columnBox?.map((value, index) => (index % 2 === Number(this.isSideways) ? value : rowBox[index]));
  }

  /** Return the edit that inserts a row or column after `cell`, or before it if `direction` is −1. */
  createInsertEdit(axis, cell, direction) {
    const neighbor = this.indices[axis][this.indices[axis].indexOf(cell[axis]) + direction] ?? cell[axis] + direction;
    return { add: axis, at: (cell[axis] + neighbor) / 2 };
  }

  /** Return the edits that drop each row and column that has only words, unless the whole table has. */
  createDropWordsEdits() {
    const { filledCells } = this;
    const hasOnlyWords = (cells) => cells.length > 0 && cells.every(({ text }) => WORD_PATTERN.test(text));
    if (hasOnlyWords(filledCells)) return [];
    return AXES.flatMap((axis) =>
      this.indices[axis]
        .filter((index) => hasOnlyWords(filledCells.filter((cell) => cell[axis] === index)))
        .map((index) => ({ drop: axis, at: index })),
    );
  }

  #setCell(cell) {
    this.#cells.set(`${cell.row} ${cell.column}`, cell);
  }

  #applyEdit({ layout, add, drop, at: index, row, column, box, text }) {
    if (box) {
      const cell = [...this.#cells.values()].find(
        (other) => other.box && computeOverlap(other.box, box) > MIN_BOX_OVERLAP,
      );
      if (cell) this.#setCell({ ...cell, text, isChecked: true });
    } else if (layout !== this.layout) return;
    else if (add) this.indices[add] = [...this.indices[add], index].sort((a, b) => a - b);
    else if (drop) {
      this.indices[drop] = this.indices[drop].filter((other) => other !== index);
      for (const [key, cell] of this.#cells) if (cell[drop] === index) this.#cells.delete(key);
    } else this.#setCell({ row, column, text, isChecked: true });
  }
}

const gridCache = new WeakMap();
const NO_PREDICTION = {};

/** Memoized by prediction and edits, so that a keystroke does not rebuild the grid of every page. */
export function getGrid(page) {
  const key = page.prediction ?? NO_PREDICTION;
  if (gridCache.get(key)?.edits !== page.edits) gridCache.set(key, { edits: page.edits, grid: new Grid(page) });
  return gridCache.get(key).grid;
}
