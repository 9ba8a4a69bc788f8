// The Why panel: each pixel's attribution for or against the predicted digit.

import { getDisplayName } from "../../catalog.js";
import { paintMatrix } from "../../components/tile.js";
import { getElement, renderOnChange, setText } from "../../dom.js";
import { describeRejection } from "../confidence.js";

export function renderPanel({ evidence: { digit, pixels }, digits, selected, model }) {
  const [character, name] = [digits[selected], getDisplayName(model)];
  const isRejected = character.digit === null;
  const title = isRejected ? `Why would “${name}” say ${digit}?` : `Why ${digit === 8 ? "an" : "a"} ${digit}?`;
  const note =
    character.chosen_by === "both" ? `The finder has a say in the answer too. This is what “${name}” saw.` : "";
  setText(getElement("evidence-title"), digit === null ? "Why no digit?" : title);
  setText(getElement("evidence-who"), isRejected ? describeRejection(character, name) : note);
  renderOnChange(getElement("evidence-map"), [pixels], (canvas) => paintMatrix(canvas, pixels));
}
