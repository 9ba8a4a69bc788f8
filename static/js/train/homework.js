// "Check my backpropagation": a problem to download, and the result of checking the uploaded solution.

import { uploadFiles } from "../api.js";
import { runAction } from "../components/actions.js";
import { onFilesChosen } from "../components/file-input.js";
import { createElement, createTableRow, getElement, renderOnChange, replaceChildren, setText } from "../dom.js";
import { state, updateState } from "./state.js";

const [resultElement, checkButton] = [getElement("homework-result"), getElement("check-homework")];

export function renderHomework() {
  const { homeworkKind, homeworkResult } = state;
  for (const element of document.querySelectorAll("[data-kind]"))
    element.hidden = element.dataset.kind !== homeworkKind;
  resultElement.hidden = !homeworkResult;
  renderOnChange(resultElement, [homeworkResult], () => homeworkResult && renderResult(homeworkResult));
}

function renderResult({ fileName, agrees, summary, mistakes, cost, layers }) {
  setText(getElement("homework-title"), `${fileName} ${agrees ? "agrees with ours" : "does not agree yet"}`);
  setText(getElement("homework-summary"), summary);
  replaceChildren(
    getElement("homework-mistakes"),
    ...mistakes.map(({ detail }) => createElement("li.problem", {}, detail)),
  );
  const costText = cost && `yours is ${cost.given?.toFixed(6) ?? "no number"}, and ours ${cost.expected.toFixed(6)}`;
  replaceChildren(
    getElement("homework-parts").tBodies[0],
    cost && createResultRow(`The cost: ${costText}`, cost.agrees),
    layers.map(({ layer, weights_agree, biases_agree }) => [
      createResultRow(`Layer ${layer}, ∂C/∂w`, weights_agree),
      createResultRow(`Layer ${layer}, ∂C/∂b`, biases_agree),
    ]),
  );
}

const createResultRow = (title, isCorrect) =>
  createTableRow(title, isCorrect ? "agrees" : createElement("mark", {}, "differs"));

async function checkSolution(file) {
  updateState({ homeworkResult: null });
  updateState({ homeworkResult: { ...(await uploadFiles("/api/homework", [file])), fileName: file.name } });
  resultElement.scrollIntoView({ block: "nearest" });
}

getElement("homework-kind").addEventListener("input", ({ target }) => updateState({ homeworkKind: target.value }));
onFilesChosen(checkButton, getElement("homework-file"), ([file]) =>
  runAction(getElement("homework-problem"), () => checkSolution(file), checkButton),
);
