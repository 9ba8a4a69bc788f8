// The layers over the pad: a data set image, or a box around each character of a drawing.

import { enableRovingTabindex } from "../components/keyboard-navigation.js";
import { PAD_HEIGHT, PAD_WIDTH } from "../components/pad.js";
import { createTile } from "../components/tile.js";
import { createElement, getElement, renderChildren } from "../dom.js";
import { createCharacterButton } from "./answer.js";
import { getBoxStyle, normalizeBox } from "./boxes.js";
import { getCharacterIndex, state } from "./state.js";

export function renderPadOverlay() {
  const { pixels, strokes } = state.content;
  const prediction = strokes && state.areBoxesVisible ? state.prediction : null;
  renderChildren(getElement("backdrop"), [pixels], () => pixels && createTile(pixels, "The image to read"));
  renderChildren(
    getElement("stroke-boxes"),
    [prediction, getCharacterIndex()],
    () => prediction && createCharacterBoxes(prediction, { width: PAD_WIDTH, height: PAD_HEIGHT }),
  );
}

export function createCharacterBoxes({ digits, rotation }, inputSize) {
  return digits.map((character, index) => {
    const style = getBoxStyle(normalizeBox(character.box, inputSize, rotation));
    return createElement("div.box", { style }, createCharacterButton(character, index));
  });
}

enableRovingTabindex(getElement("stroke-boxes"));
