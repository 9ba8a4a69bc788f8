import assert from "node:assert/strict";
import { test } from "node:test";
import { formatCsvFile, formatDelimitedText } from "../../static/js/draw/pages/csv.js";

test("short rows are padded", () => assert.equal(formatCsvFile([["1"], ["2", "3"]]), "1,\n2,3\n"));

test("only the delimiter in use and quotes cause quoting", () => {
  assert.equal(formatDelimitedText([["1,5", 'a"b']], ","), '"1,5","a""b"');
  assert.equal(formatDelimitedText([["1,5", "2"]], "\t"), "1,5\t2");
});

test("formulas are escaped, and signed numbers are not", () => {
  const row = ["=1", "-3+4", "@a", "-3.5", "+,5"];
  assert.deepEqual(formatDelimitedText([row], "\t").split("\t"), ["'=1", "'-3+4", "'@a", "-3.5", "+,5"]);
});

test("non-ASCII text gets a byte order mark", () => assert.equal(formatCsvFile([["Größe"]]), "\ufeffGröße\n"));
