import { createElement, createIcon } from "../dom.js";
import { runAction } from "./actions.js";

/** An icon button that runs `action`, and shows its failure in `errorElement`. */
export function createDeleteButton(label, errorElement, action, attributes = {}) {
  const onclick = ({ currentTarget }) => runAction(errorElement, action, currentTarget);
  return createElement("button.button.quiet", { ...attributes, "aria-label": label, onclick }, createIcon("trash"));
}
