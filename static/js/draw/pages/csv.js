// Tables as delimited text.

const FORMULA_PREFIX = /^[=+\-@]/;
const SIGNED_NUMBER = /^[+-]\d*[.,]?\d+$/;

/** `rows` are arrays of strings. Short rows are padded to the length of the longest. */
export function formatDelimitedText(rows, delimiter) {
  const length = Math.max(0, ...rows.map((row) => row.length));
  const formatRow = (row) => Array.from({ length }, (_, column) => formatField(row[column] ?? "", delimiter));
  return rows.map((row) => formatRow(row).join(delimiter)).join("\n");
}

/** Non-ASCII text gets a byte order mark, without which Excel does not assume UTF-8. */
export function formatCsvFile(rows) {
  const text = `${formatDelimitedText(rows, ",")}\n`;
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}

/** A spreadsheet would evaluate text such as -3+4. */
const escapeFormula = (text) => (FORMULA_PREFIX.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text);

function formatField(text, delimiter) {
  const escaped = escapeFormula(text);
  return escaped.includes(delimiter) || escaped.includes('"') ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}
