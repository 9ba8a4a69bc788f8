// The Steps panel: an image for each preprocessing step.

import { createElement, getElement, renderOnChange, replaceChildren } from "../../dom.js";
import { renderResizeComparison } from "./resized.js";

export function renderPanel({ steps }) {
  renderResizeComparison();
  renderOnChange(getElement("step-list"), [steps], (list) => {
    // The items are reused, so that they do not flicker during a stroke.
    if (list.children.length !== steps.length) replaceChildren(list, steps.map(createStepItem));
    steps.forEach(({ image, title, description }, index) => {
      const [imageElement, heading, hint] = list.children[index].children;
      [imageElement.src, heading.textContent, hint.textContent] = [image, title, description];
    });
  });
}

const createStepItem = () =>
  createElement("li", {}, createElement("img", { alt: "" }), createElement("h3"), createElement("p.hint"));
