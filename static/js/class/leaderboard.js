// Each person's best model, scored on MNIST and on the class's handwriting, and the most often misclassified digits.

import { createDeleteButton } from "../components/delete-button.js";
import { createTile } from "../components/tile.js";
import { createElement, createTableRow, getElement, renderList, setText } from "../dom.js";
import { formatPercent, formatPlural } from "../format.js";
import { formatRoute } from "../route.js";
import { getSession, hasPermission } from "../session.js";
import { deleteDrawing } from "./handwriting.js";
import { state } from "./state.js";

export function renderLeaderboard() {
  const { drawings: drawingCount, standings, hardest } = state.leaderboard;
  setText(getElement("on-class"), drawingCount ? `Our ${formatPlural(drawingCount, "digit")}` : "Our digits");
  renderList(getElement("standings"), standings, createLeaderboardRow);
  getElement("fooling").hidden = !hardest.length;
  const drawings = hardest.map((drawing) => ({ ...drawing, modelCount: standings.length }));
  renderList(getElement("hardest"), drawings, createMisclassifiedItem);
}

function createLeaderboardRow({ person, person_name, model, name, mnist_accuracy, class_accuracy }) {
  const modelLink = createElement("a", { href: formatRoute("draw", { model }) }, name);
  const row = createTableRow(
    [createElement("strong", {}, person_name ?? "digitlab"), " ", modelLink],
    formatPercent(mnist_accuracy, 1),
    createElement("strong", {}, formatPercent(class_accuracy, 1)),
  );
  row.classList.toggle("own", person === getSession().person.id);
  return row;
}

function createMisclassifiedItem({ id, label, pixels, fooled: errorCount, answer, modelCount }) {
  const deleteButton =
    hasPermission("lead") &&
    createDeleteButton(`Remove this ${label}`, getElement("class-problem"), () => deleteDrawing(id, `This ${label}`));
  const caption = createElement("span", {}, createElement("strong", {}, `${label} → ${answer}`), deleteButton);
  return createElement("li", {}, createTile(pixels, `A ${label}`), caption, `${errorCount} of ${modelCount}`);
}
