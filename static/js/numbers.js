// Parsing of typed numbers. Ambiguous input throws a ValidationError for `field`.

import { ValidationError } from "./errors.js";

/** Non-numeric `text` is returned as a string, for the server to validate. */
export function parseNumber(field, text, { isInteger = false } = {}) {
  const trimmed = text.trim();
  const [, leading, separator, trailing] = trimmed.match(/^([1-9]\d{0,2})([.,])(\d{3})$/) ?? [];
  if (separator === "," || (separator && isInteger)) {
    const decimal = Number(`${leading}.${trailing}`);
    const detail = `“${trimmed}” could mean ${leading}${trailing} or ${decimal}. Write one of those.`;
    throw new ValidationError([{ field, detail }]);
  }
  const number = Number(trimmed.replace(",", ".").replace("−", "-"));
  return Number.isFinite(number) ? number : trimmed;
}

/** Parse "784, 30, 10" or "784-30-10". If some commas precede a space, one that does not may separate thousands. */
export function parseLayerSizes(field, text) {
  const listSeparator = /,\s/.test(text) ? /,\s|,(?!\d{3}\b)|[\s;[\]]/ : /[\s,;[\]]/;
  const isHyphenated = !/[,;]/.test(text) && /\d\s*[-–]/.test(text);
  const sizes = text.split(isHyphenated ? /[\s[\]]+|(?<=\d\s*)[-–]/ : listSeparator);
  return sizes.filter(Boolean).map((size) => parseNumber(field, size, { isInteger: true }));
}
