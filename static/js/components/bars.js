// A bar chart with one bar for each digit.

import { createElement, replaceChildren } from "../dom.js";
import { DIGITS, formatProbability } from "../format.js";

/** Show the probabilities of a predicted `character`, or empty bars if it is undefined. */
export function renderProbabilityBars(list, character) {
  renderDigitBars(list, (digit) => {
    const fraction = character?.probabilities[digit] ?? 0;
    const text = character ? formatProbability(fraction) : "";
    return { fraction, text, isHighlighted: digit === character?.digit, isFaint: fraction < 0.005 };
  });
  return list;
}

/** `getBar(digit)` returns `{ fraction, text, isHighlighted, isFaint }`. Bars are reused, so that they animate. */
export function renderDigitBars(list, getBar) {
  if (!list.children.length) replaceChildren(list, DIGITS.map(createBar));
  DIGITS.map(getBar).forEach(({ fraction, text, isHighlighted = false, isFaint = false }, digit) => {
    const bar = list.children[digit];
    bar.style.setProperty("--share", fraction);
    bar.classList.toggle("leads", isHighlighted);
    bar.lastChild.classList.toggle("faint", isFaint);
    bar.lastChild.textContent = text;
  });
}

const createBar = (digit) =>
  createElement(
    "li",
    {},
    createElement("span.digit", {}, digit),
    createElement("span.track"),
    createElement("span.value"),
  );
