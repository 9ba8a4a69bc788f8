import assert from "node:assert/strict";
import { test } from "node:test";
import { Grid, isFlagged } from "../../static/js/draw/pages/grid.js";

const LAYOUT = "[0,null]";
const getBox = (row, column) => [100 * column, 50 * row, 40, 20];
const getTexts = (grid) => grid.rows.map((cells) => cells.map(({ text }) => text).join(","));

/** `rows` are comma-separated texts. Edits get the layout of an uncropped page. */
function createGrid(rows, edits = [], region = undefined) {
  const cells = rows.flatMap((texts, row) =>
    texts.split(",").map((text, column) => ({ row, column, text, box: getBox(row, column), confidence: 0.5 })),
  );
  const prediction = { rotation: 0, numbers: cells.filter(({ text }) => text) };
  return new Grid({ prediction, edits: edits.map((edit) => ({ layout: LAYOUT, ...edit })), input: { region } });
}

test("editing a cell clears its flag", () => {
  const grid = createGrid(["1,2"], [{ box: getBox(0, 1), text: "7" }]);
  assert.deepEqual(getTexts(grid), ["1,7"]);
  assert.deepEqual(grid.filledCells.map(isFlagged), [true, false]);
});

test("an inserted row gets a fractional index, so later edits keep their targets", () => {
  const grid = createGrid(["1", "2"]);
  const insertion = grid.createInsertEdit("row", grid.getCell(0, 0), 1);
  assert.deepEqual(insertion, { add: "row", at: 0.5 });
  const edits = [insertion, { row: 0.5, column: 0, text: "9" }, { drop: "row", at: 0 }];
  assert.deepEqual(getTexts(createGrid(["1", "2"], edits)), ["9", "2"]);
});

test("only edits with a box survive a change of layout", () => {
  const edits = [
    { box: getBox(0, 0), text: "7" },
    { drop: "column", at: 1 },
  ];
  assert.deepEqual(getTexts(createGrid(["1,2"], edits, [0, 0, 200, 100])), ["7,2"]);
});

test("rows and columns of words can be dropped, unless there is nothing else", () => {
  const rows = ["?,?", "?,1"];
  assert.deepEqual(getTexts(createGrid(rows, createGrid(rows).createDropWordsEdits())), ["1"]);
  assert.deepEqual(createGrid(["?,?"]).createDropWordsEdits(), []);
});

test("the box of an empty cell is inferred from its row and column", () => {
  const grid = createGrid(["1,2", "3,"]);
  assert.deepEqual(grid.getCellBox(grid.getCell(1, 1)), getBox(1, 1));
});
