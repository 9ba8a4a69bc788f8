import assert from "node:assert/strict";
import { test } from "node:test";
import { applyPageChanges, findChangedPageKey, listPages, recordPageResult } from "../../static/js/draw/pages/pages.js";

/** Return a state with one file, whose first page of two has been predicted. */
function createState() {
  const state = { content: { files: [{ id: "a", name: "a.pdf" }] }, pageResults: new WeakMap(), modelId: "best" };
  recordPageResult(state.pageResults, listPages(state)[0], { response: { pages: 2, text: "1", picture: {} } });
  return state;
}

test("the first response adds the file's other pages as pending", () => {
  const pages = listPages(createState()).map(({ key, name, isPending }) => [key, name, isPending]);
  assert.deepEqual(pages, [
    ["a/0", "a.pdf, page 1", false],
    ["a/1", "a.pdf, page 2", true],
  ]);
});

test("another model keeps the prediction while pending, and another rotation does not", () => {
  const state = createState();
  const [withModel] = listPages({ ...state, modelId: "ng" });
  const [rotated] = listPages({ ...state, content: applyPageChanges(state.content, "a/0", { rotation: 90 }) });
  assert.deepEqual([withModel.isPending, withModel.prediction.text], [true, "1"]);
  assert.deepEqual([rotated.isPending, rotated.prediction], [true, null]);
});

test("an error applies only to the request that caused it", () => {
  const [state, error] = [createState(), new Error("invalid")];
  recordPageResult(state.pageResults, listPages(state)[1], { error });
  assert.equal(listPages(state)[1].error, error);
  assert.equal(listPages({ ...state, modelId: "ng" })[1].error, null);
});

test("findChangedPageKey finds the edited page", () => {
  const before = applyPageChanges({}, "a/0", { rotation: 90 });
  assert.equal(findChangedPageKey(before, applyPageChanges(before, "a/1", { edits: [] })), "a/1");
});
