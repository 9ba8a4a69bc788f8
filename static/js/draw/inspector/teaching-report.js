// The effect of fine-tuning: predictions for the user's drawings, before and after.

import { getJson, getModelPath, postJson } from "../../api.js";
import { createTile } from "../../components/tile.js";
import { createElement, createTableRow } from "../../dom.js";
import { formatPercent, formatPlural } from "../../format.js";

const MAX_DRAWINGS = 150;

export async function loadTeachingReport({ model, settings }) {
  const modelIds = [settings.start_from, model];
  const [baseModel, taughtModel] = await Promise.all(modelIds.map((id) => getJson(getModelPath(id))));
  const { items } = await getJson("/api/corrections", { query: { limit: MAX_DRAWINGS } });
  const [before, after] = await Promise.all(modelIds.map((id) => predictCorrections(items, id)));
  const drawings = items.map((item, index) => ({ ...item, before: before[index], after: after[index] }));
  return { baseModel, taughtModel, drawings };
}

/** Predict from the original strokes, as the pad would. For a file, only the preprocessed pixels were saved. */
async function predictCorrections(corrections, model) {
  const inputs = corrections.map(({ drawing, pixels }) =>
    drawing ? { strokes: drawing.strokes, length: drawing.length, model } : { pixels, model },
  );
  const { results } = await postJson("/api/predict/batch", { inputs });
  return results.map(({ text: fullText = "?", digits = [] }, index) => {
    const { label, drawing } = corrections[index];
    const text = drawing?.digit == null ? fullText : String(digits[drawing.digit]?.digit ?? "?");
    return { text, isCorrect: text === String(label), isDetectionError: !/^\d$/.test(text) };
  });
}

export function createTeachingReport({ baseModel, taughtModel, drawings }) {
  const [testSet, trainingSet] = [drawings.filter((item) => item.held_out), drawings.filter((item) => !item.held_out)];
  const notable = drawings.filter(({ held_out, before, after }) => held_out || !before.isCorrect || !after.isCorrect);
  const detectionErrorCount = drawings.filter(({ after }) => after.isDetectionError).length;
  const headers = ["Accuracy on", "Before", "After"].map((title) => createElement("th", {}, title));
  const rows = [
    createSplitRow(testSet, "of yours, kept out"),
    createSplitRow(trainingSet, "that it was taught"),
    createAccuracyRow("MNIST’s 10,000 test images", baseModel.mnist_accuracy, taughtModel.mnist_accuracy),
  ];
  const createHint = (...text) => createElement("p.hint", {}, text);
  return [
    createElement("p.note.now-reads", {}, `“${taughtModel.name}” now reads for you.`),
    createElement(
      "table.ruled",
      {},
      createElement("thead", {}, createElement("tr", {}, headers)),
      createElement("tbody", {}, rows),
    ),
    !testSet.length && createHint("A guided round keeps some drawings out, to test it fairly."),
    createElement("ul.gallery", { "aria-label": "Answers before and after" }, notable.map(createDrawingItem)),
    trainingSet.some(({ after }) => !after.isCorrect && !after.isDetectionError) &&
      createHint(
        "A drawing that it was taught and still misreads looks too much like another digit. Give more like it.",
      ),
    detectionErrorCount > 0 &&
      createHint(
        `Teaching cannot help with ${formatPlural(detectionErrorCount, "drawing")}: the finder, which looks before `,
        "any model does, sees several marks there, or no digit. Write those with the strokes closer together.",
      ),
  ];
}

function createSplitRow(drawings, description) {
  const getAccuracy = (phase) => drawings.filter((drawing) => drawing[phase].isCorrect).length / drawings.length;
  const title = `${formatPlural(drawings.length, "drawing")} ${description}`;
  return drawings.length > 0 && createAccuracyRow(title, getAccuracy("before"), getAccuracy("after"));
}

const createAccuracyRow = (title, before, after) =>
  createTableRow(title, formatPercent(before, 1), createElement("strong", {}, formatPercent(after, 1)));

function createDrawingItem({ pixels, label, held_out, before, after }) {
  const createAnswer = ({ text, isCorrect }) => createElement(isCorrect ? "strong" : "mark", {}, text || "–");
  const children = [createTile(pixels, `Your ${label}`), createAnswer(before), " → ", createAnswer(after)];
  return createElement("li", { class: held_out && "held-out" }, children);
}
