// An enlarged view of the selected cell in the page image.

import { createElement, replaceChildren } from "../../dom.js";
import { getBoxStyle, normalizeBox } from "../boxes.js";
import { Viewport } from "./viewport.js";

export class CloseUp {
  #box = null;

  constructor(frame) {
    this.viewport = new Viewport(frame, "The selected cell’s place in the picture");
    new ResizeObserver(() => this.#updateLayout()).observe(frame);
  }

  /** `box` is undefined for a cell in an added row or column. */
  renderBox({ picture, prediction }, box) {
    this.#box = picture && box && normalizeBox(box, picture, prediction.rotation);
    this.viewport.setPicture(this.#box && picture, prediction.rotation);
    if (!this.#box) return;
    replaceChildren(this.viewport.overlay, createElement("div.number.selected", { style: getBoxStyle(this.#box) }));
    this.#updateLayout();
  }

  #updateLayout() {
    if (!this.#box) return;
    const [x, y, width, height] = this.#box;
    this.viewport.positionPage(this.viewport.getFittedSize([1.3 * width, 1.6 * height]), [
      x + width / 2,
      y + height / 2,
    ]);
  }
}
