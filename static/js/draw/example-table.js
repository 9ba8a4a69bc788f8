// Generates the example image of a handwritten table.

import { createElement } from "../dom.js";

const ROWS = [
  ["12", "3.5", "-4"],
  ["27", "6.25", "18"],
  ["40", "", "-9"],
  ["58", "10.7", "36"],
];
/** SVG paths, each about 6 units wide and 10 high. */
const GLYPHS = {
  0: "M3.2 0C-1 0-1 10 3 10C7 10 7 0 2.8 .2",
  1: "M1.2 2.4L3.8 0L3.4 10",
  2: "M.3 2.2C1-.8 6-.6 5.4 2.8C5 5.4 2 8 .2 10L6 9.8",
  3: "M.5 1.2C3-1.2 8 1.4 2.6 4.6C8 4.6 6 12.4 0 9",
  4: "M2 0L.2 6.2L6.2 6M4.6 2L4.3 10",
  5: "M5.6 0L1.2 .2L.8 4.4C7 2 7.6 12.6 0 9.2",
  6: "M4.6 0C0 2-1.4 10 3 10C7 10 6.4 2.6 .6 6.4",
  7: "M0 .3L5.8 0L2.2 10M1.6 5.2L6 5",
  8: "M5 1C2-2-2 2.2 3 4.8C9 8 2 12 .5 8.6C-.4 5.6 6 4.4 5 1",
  9: "M5.4 1.2C1.6-2.4-2.4 5 2.4 5C4 5 5.4 3.4 5.4 1.2L4.6 10",
  ".": "M.6 9.6l.2 .2",
  "-": "M.4 5.4L5.2 5.2",
};
const [CELL_WIDTH, CELL_HEIGHT, MARGIN, GLYPH_SCALE] = [220, 120, 50, 5.4];

export function createExampleTableFile() {
  const size = { width: 3 * CELL_WIDTH + 2 * MARGIN, height: ROWS.length * CELL_HEIGHT + 2 * MARGIN };
  const context = Object.assign(createElement("canvas", size).getContext("2d"), {
    lineCap: "round",
    lineJoin: "round",
  });
  Object.assign(context, { fillStyle: "#fbfaf4" }).fillRect(0, 0, size.width, size.height);
  ROWS.forEach((texts, row) =>
    texts.forEach((text, column) => {
      const [left, top] = [MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT];
      context.resetTransform();
      Object.assign(context, { strokeStyle: "#a9b4c4", lineWidth: 2 }).strokeRect(left, top, CELL_WIDTH, CELL_HEIGHT);
      drawText(context, text, left + 30, top + 34);
    }),
  );
  // Synchronous, because with toBlob a later click on another example could be applied first.
  const bytes = Uint8Array.from(atob(context.canvas.toDataURL().split(",")[1]), (byte) => byte.charCodeAt(0));
  return new File([bytes], "example.png", { type: "image/png" });
}

function drawText(context, text, x, y) {
  Object.assign(context, { strokeStyle: "#1d2f7a", lineWidth: 0.75 });
  for (const character of text) {
    const getJitter = (phase) => Math.sin(12.9 * x + 7.3 * y + phase);
    context.setTransform(
      GLYPH_SCALE,
      0.2 * getJitter(0),
      0.4 * getJitter(2) - 0.4,
      GLYPH_SCALE + 0.3 * getJitter(4),
      x,
      y + 3 * getJitter(5),
    );
    context.stroke(new Path2D(GLYPHS[character]));
    x += GLYPH_SCALE * (character === "." ? 4 : 8.4);
  }
}
