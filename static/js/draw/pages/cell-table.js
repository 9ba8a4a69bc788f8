// The editable table of one page. Only the selected cell and flagged cells are tab stops.

import { createElement, replaceChildren } from "../../dom.js";
import { isFlagged } from "./grid.js";

const ARROW_OFFSETS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const INPUT_ATTRIBUTES = { autocomplete: "off", autocapitalize: "off", spellcheck: "false", enterkeyhint: "next" };

/** `handlers` has `onFocus(cell)`, `onEdit(cell, text)` and `onAccept(cell, text)`. */
export class CellTable {
  #structureKey = "";
  #rows = [];

  constructor(frame, handlers) {
    Object.assign(this, { frame, handlers, body: frame.querySelector("tbody") });
    // Commit the typed text if the page is reloaded before Enter.
    addEventListener("pagehide", () => this.body.querySelector(".selected")?.dispatchEvent(new Event("blur")));
  }

  /** Inputs are reused while the rows and columns are unchanged, to preserve a click or partly typed text. */
  renderGrid(pageKey, grid, selectedCell) {
    const structureKey = JSON.stringify([pageKey, grid.indices]);
    this.#rows = grid.rows;
    if (this.#structureKey !== structureKey) {
      this.#structureKey = structureKey;
      const createRow = (cells, row) =>
        createElement("tr", {}, ...cells.map((_, column) => createElement("td", {}, this.#createInput(row, column))));
      replaceChildren(this.body, this.#rows.map(createRow));
    }
    this.#rows.forEach((cells, row) =>
      cells.forEach((cell, column) => renderInput(this.#getInput(row, column), cell, selectedCell)),
    );
  }

  /** Scroll the table, but not the document, to the selected cell. */
  revealSelectedCell(shouldFocus) {
    const input = this.body.querySelector(".selected");
    if (!input) return;
    const [inputRect, frameRect] = [input.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    const getOverflow = (start, end) =>
      Math.min(inputRect[start] - frameRect[start] - 20, 0) || Math.max(inputRect[end] - frameRect[end] + 20, 0);
    this.frame.scrollBy(getOverflow("left", "right"), getOverflow("top", "bottom"));
    if (!shouldFocus) return;
    input.focus({ preventScroll: true });
    input.select();
  }

  #getInput(row, column) {
    return this.body.rows[row]?.cells[column]?.firstChild;
  }

  #createInput(row, column) {
    const structureKey = this.#structureKey;
    let wasClicked = false;
    const getCell = () => this.#rows[row][column];
    const input = createElement("input", {
      ...INPUT_ATTRIBUTES,
      maxlength: 200,
      size: 1,
      "aria-label": `Row ${row + 1}, column ${column + 1}`,
      onfocus: () => {
        input.select();
        this.handlers.onFocus(getCell());
      },
      // As in a spreadsheet, the first click selects the text, and the second places the caret.
      onmousedown: (event) => {
        if (wasClicked) return;
        wasClicked = true;
        event.preventDefault();
        input.focus();
        input.select();
      },
      onblur: () => {
        wasClicked = false;
        if (structureKey !== this.#structureKey) return; // The input lost the focus because it is being replaced.
        if (input.value.trim() !== getCell().text) this.handlers.onEdit(getCell(), input.value.trim());
      },
      onkeydown: (event) => {
        const offset = ARROW_OFFSETS[event.key];
        if (event.key === "Enter" && !event.repeat) this.handlers.onAccept(getCell(), input.value.trim());
        else if (event.key === "Escape") input.value = getCell().text;
        else if (offset && isLeavingInput(event)) this.#getInput(row + offset[0], column + offset[1])?.focus();
        else return;
        event.preventDefault();
      },
    });
    return input;
  }
}

/** The left and right arrows move the caret until it reaches the end of the text. */
function isLeavingInput({ key, shiftKey, target: { selectionStart, selectionEnd, value } }) {
  if (shiftKey) return false;
  return key === "ArrowLeft" ? selectionStart === 0 : key !== "ArrowRight" || selectionEnd === value.length;
}

function renderInput(input, cell, selectedCell) {
  if (input.dataset.text !== cell.text) {
    input.value = input.dataset.text = cell.text;
    input.style.setProperty("--length", `${Math.max(2, cell.text.length)}ch`);
    if (input === document.activeElement) input.select();
  }
  const isSelected = cell.row === selectedCell?.row && cell.column === selectedCell.column;
  input.classList.toggle("selected", isSelected);
  input.classList.toggle("checked", Boolean(cell.isChecked));
  input.ariaInvalid = isFlagged(cell) || null;
  input.tabIndex = isSelected || isFlagged(cell) ? 0 : -1;
}
