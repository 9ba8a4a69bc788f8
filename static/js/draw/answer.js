// The predicted text, its confidence, and the probabilities of the selected character.

import { renderProbabilityBars } from "../components/bars.js";
import { enableRovingTabindex } from "../components/keyboard-navigation.js";
import { paintMatrix } from "../components/tile.js";
import { createElement, getElement, renderOnChange, replaceChildren, setText } from "../dom.js";
import { describeConfidence } from "./confidence.js";
import { getCharacterIndex, selectCharacter, state } from "./state.js";

const [answerElement, characterList] = [getElement("answer"), getElement("marks")];
const PLACEHOLDER = getElement("certainty").textContent;

export function renderAnswer() {
  const [{ prediction, models }, selectedIndex] = [state, getCharacterIndex()];
  answerElement.ariaBusy = state.isDrawing;
  renderOnChange(answerElement, [prediction, selectedIndex, models], () => {
    const { text = "", digits = [], numbers = [] } = prediction ?? {};
    const indices = numbers.find((number) => number.digits.includes(selectedIndex))?.digits ?? [];
    const lines = text.split("\n");
    setText(answerElement, text);
    // The style sheet scales a long answer down by this length.
    answerElement.style.setProperty("--length", Math.max(3 * lines.length, ...lines.map((line) => line.length)));
    setText(getElement("certainty"), prediction ? describeConfidence(prediction, selectedIndex) : PLACEHOLDER);
    paintMatrix(getElement("seen"), digits[selectedIndex]?.image);
    renderProbabilityBars(getElement("bars"), digits[selectedIndex]);
    characterList.hidden = indices.length < 2;
    replaceChildren(
      characterList,
      indices.map((index) => createCharacterButton(digits[index], index)),
    );
  });
}

export function createCharacterButton({ digit }, index) {
  const isSelected = index === getCharacterIndex();
  const attributes = {
    "aria-label": `${digit ?? "?"}, mark ${index + 1}`,
    "aria-pressed": String(isSelected),
    "data-key": index,
    "data-digit": digit ?? "?",
    tabindex: isSelected ? 0 : -1,
    onclick: () => selectCharacter(index),
  };
  return createElement("button.mark", attributes, digit ?? "?");
}

enableRovingTabindex(characterList);
