// Exporting the table: to the clipboard, as CSV, or as an annotated JPEG.

import { bindAction } from "../../components/actions.js";
import { copyText } from "../../components/clipboard.js";
import { saveFile } from "../../components/download.js";
import { createElement, getElement } from "../../dom.js";
import { normalizeBox } from "../boxes.js";
import { getCurrentPage, getPages } from "../state.js";
import { formatCsvFile, formatDelimitedText } from "./csv.js";
import { getGrid, isFlagged } from "./grid.js";

const [CONFIDENT_COLOR, FLAGGED_COLOR] = ["#2b52d1", "#c24e00"];
const [MIN_IMAGE_SIDE, MARGIN] = [800, 24];

/** The table includes all pages, so it can be exported only when none is pending. */
export function renderExportButtons(pages, currentPage) {
  const isExportable = ({ prediction }) => prediction?.text.length > (pages.length > 1 ? 0 : 1);
  getElement("export").hidden = !pages.some(isExportable);
  getElement("copy").disabled = getElement("save-table").disabled = pages.some(({ isPending }) => isPending);
  getElement("save-picture").hidden = !currentPage.file;
  getElement("save-picture").disabled = !currentPage.prediction;
}

const getTextRows = () => getPages().flatMap((page) => getGrid(page).rows.map((row) => row.map(({ text }) => text)));

async function createAnnotatedImage(page) {
  const [{ picture, prediction }, grid] = [page, getGrid(page)];
  const image = createElement("img", { src: picture.url });
  await image.decode();
  const zoom = Math.max(1, MIN_IMAGE_SIDE / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((length) => Math.round(zoom * length));
  const size = prediction.rotation % 180 ? [height, width] : [width, height];
  const canvas = createElement("canvas", { width: size[0] + 2 * MARGIN, height: size[1] + 2 * MARGIN });
  const context = Object.assign(canvas.getContext("2d"), {
    fillStyle: "white",
    textBaseline: "top",
    lineJoin: "round",
  });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(new DOMMatrix().translate(canvas.width / 2, canvas.height / 2).rotate(prediction.rotation));
  context.drawImage(image, -width / 2, -height / 2, width, height);
  context.setTransform(new DOMMatrix().translate(MARGIN, MARGIN));
  for (const cell of grid.filledCells) {
    const box = grid.getCellBox(cell);
    if (!box) continue;
    const scaledBox = normalizeBox(box, picture, prediction.rotation).map((value, index) => value * size[index % 2]);
    drawAnnotation(context, cell, scaledBox);
  }
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.88));
}

function drawAnnotation(context, cell, [x, y, width, height]) {
  const color = isFlagged(cell) ? FLAGGED_COLOR : CONFIDENT_COLOR;
  Object.assign(context, { strokeStyle: color, lineWidth: 2 }).strokeRect(x - 3, y - 3, width + 6, height + 6);
  context.font = `600 ${Math.min(Math.max(11, height / 2), 48)}px system-ui, sans-serif`;
  const left = Math.min(x + width + 5, context.canvas.width - MARGIN - context.measureText(cell.text).width - 3);
  Object.assign(context, { strokeStyle: "white", lineWidth: 4 }).strokeText(cell.text, left, y - 3);
  Object.assign(context, { fillStyle: color }).fillText(cell.text, left, y - 3);
}

const getFileStem = ({ file, name }) => (file?.name ?? name).replace(/\.\w+$/, "");

getElement("copy").addEventListener("click", () =>
  copyText(formatDelimitedText(getTextRows(), "\t"), getElement("copy-label")),
);
bindAction(getElement("save-table"), getElement("draw-problem"), () => {
  const blob = new Blob([formatCsvFile(getTextRows())], { type: "text/csv" });
  saveFile({ blob, name: `${getFileStem(getPages()[0])}.csv` });
});
bindAction(getElement("save-picture"), getElement("draw-problem"), async () => {
  const page = getCurrentPage();
  const name = `${getFileStem(page)}${page.prediction.pages ? `-page-${page.input.page + 1}` : ""}-read.jpg`;
  saveFile({ blob: await createAnnotatedImage(page), name });
});
