import assert from "node:assert/strict";
import { test } from "node:test";
import { formatQuery, formatRoute, parseRoute } from "../../static/js/route.js";

test("a route survives formatting and parsing", () => {
  const params = { name: "a & b?#=λ", sizes: "784,30,10", values: "0 1" };
  assert.deepEqual(parseRoute(formatRoute("train", params)), { view: "train", params });
});

test("commas stay readable", () => assert.equal(formatRoute("train", { runs: "a,b" }), "#train?runs=a,b"));

test("empty parameters are omitted, but zero is not", () => {
  assert.equal(formatQuery({ a: null, b: undefined, c: "" }), "");
  assert.equal(formatQuery({ unit: 0 }), "?unit=0");
});

test("the view may be missing", () => {
  assert.deepEqual(parseRoute(""), { view: "", params: {} });
  assert.deepEqual(parseRoute("#?lesson="), { view: "", params: { lesson: "" } });
});
