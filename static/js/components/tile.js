// Matrices as small images. Magnitude maps to opacity, so one image suits the light and the dark theme.

import { createElement } from "../dom.js";

const INK_COLOR = [20, 21, 25];
const POSITIVE_COLOR = [59, 116, 240];
const NEGATIVE_COLOR = [232, 120, 12];

/** `matrix` has values from 0 to 1. Without a `label`, the image is hidden from screen readers. */
export const createTile = (matrix, label) =>
  paintMatrix(createElement("canvas.tile", getAriaAttributes(label)), matrix);

/** `matrix` has values from −1 (orange) to 1 (blue). */
export const createSignedTile = (matrix, label) =>
  paintMatrix(createElement("canvas.tile.signed", getAriaAttributes(label)), matrix);

export function paintMatrix(canvas, matrix = [[0]]) {
  const image = new ImageData(matrix[0].length, matrix.length);
  const isSigned = canvas.classList.contains("signed");
  const [negativeColor, positiveColor] = isSigned ? [NEGATIVE_COLOR, POSITIVE_COLOR] : [null, INK_COLOR];
  let offset = 0;
  for (const row of matrix) {
    for (const value of row) {
      const color = value < 0 ? negativeColor : positiveColor;
      if (color) {
        image.data.set(color, offset);
        image.data[offset + 3] = 255 * Math.abs(value);
      }
      offset += 4;
    }
  }
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Arrange equally sized `matrices` as one matrix, which paints much faster than hundreds of canvases. */
export function createMosaic(matrices, columnCount) {
  const rows = [];
  for (let start = 0; start < matrices.length; start += columnCount) {
    const band = matrices.slice(start, start + columnCount);
    rows.push(...band[0].map((_, y) => band.flatMap((matrix) => matrix[y])));
  }
  const width = rows[0].length;
  return rows.map((row) => row.concat(Array(width - row.length).fill(0)));
}

const getAriaAttributes = (label) => (label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" });
