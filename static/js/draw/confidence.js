// Explaining a prediction's confidence, and whether the model or the detector (the "finder" on the page) decided it.

import { getDisplayName } from "../catalog.js";
import { formatProbability } from "../format.js";

/** The smallest gap between the confidence and the highest probability that gets an explanation. */
const MIN_EXPLAINED_GAP = 0.05;

export const getMostLikelyDigit = ({ probabilities }) => probabilities.indexOf(Math.max(...probabilities));

/** Say who classified `character` as not a digit. */
export function describeRejection(character, modelName) {
  if (character.judged_by !== "finder") return `The finder and “${modelName}” see no digit in it.`;
  return `The finder sees no digit in it. Left to choose one, “${modelName}” says ${getMostLikelyDigit(character)}.`;
}

export function describeConfidence({ digits, numbers, model }, selectedIndex) {
  if (!digits.length) return numbers.length ? "There is no digit yet." : "No writing was found.";
  const [character, modelName] = [digits[selectedIndex], getDisplayName(model)];
  if (character.digit === null) return describeRejection(character, modelName);
  const { text, confidence } = numbers.find((number) => number.digits.includes(selectedIndex));
  const suffix = describeProbabilityGap(character, modelName);
  if (text.includes("?")) return `${formatProbability(character.confidence)} sure of the ${character.digit}${suffix}`;
  const headline = `${formatProbability(confidence)} sure${numbers.length > 1 ? ` of ${text}` : ""}`;
  if (character.confidence - confidence < MIN_EXPLAINED_GAP) return headline + suffix;
  if (text.length > 1)
    return `${headline}, counting every digit, sign and space. The bars are for the ${character.digit}.`;
  return `${headline}: the finder doubts that it stands alone.`;
}

/** The probabilities are conditional on the character being a digit, and the confidence is not. */
function describeProbabilityGap(character, modelName) {
  if (Math.max(...character.probabilities) - character.confidence < MIN_EXPLAINED_GAP) return "";
  const subject = { finder: "the finder doubts", model: `“${modelName}” doubts` }[character.judged_by];
  return `: ${subject ?? `the finder and “${modelName}” doubt`} that it is a digit. The bars take it for one.`;
}
