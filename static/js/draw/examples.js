// Example inputs. Each drawing is a list of SVG paths, one per stroke, in pad coordinates.

import { PAD_HEIGHT, PAD_WIDTH } from "../components/pad.js";
import { createElement, createSvgElement } from "../dom.js";
import { createExampleTableFile } from "./example-table.js";
import { createFileContent } from "./pages/pages.js";

const EXAMPLES = {
  "A three": ["M250 130C300 70 410 90 390 165C378 208 330 226 300 232C420 215 430 340 350 378C305 398 260 385 236 356"],
  "A two with a loop": [
    "M245 165C255 80 395 75 388 175C383 260 300 385 240 380C195 372 215 305 275 318C325 330 360 395 425 368",
  ],
  "A crossed seven": ["M225 118C290 112 350 108 408 102C365 190 325 290 300 392", "M255 256L425 244"],
  "A one with an upstroke": ["M208 267C266 216 325 150 365 92C362 190 352 300 346 392"],
  "The number 409": [
    "M150 140C135 190 112 235 88 274L215 268",
    "M184 190L172 345",
    "M325 145C250 150 240 335 312 340C385 342 395 150 318 146",
    "M540 165C490 115 420 180 448 228C472 262 530 225 540 165C540 230 535 290 520 345",
  ],
  "The decimal 2.5": [
    "M125 185C140 120 245 120 240 195C236 250 170 300 130 342C175 334 220 338 258 336",
    "M312 336L314 339",
    "M410 142L396 232C450 200 512 232 502 288C492 348 415 356 384 322",
    "M412 144L512 136",
  ],
  "The negative number -67": [
    "M90 246L190 242",
    "M335 135C270 170 240 260 256 312C275 362 358 340 352 282C346 232 275 236 254 282",
    "M410 146C455 142 500 140 542 134C510 200 480 275 462 346",
  ],
  "A letter, which is no digit": ["M225 105C230 200 228 290 226 385", "M405 108L235 255L415 385"],
};

const TABLE_ICON_PATH = "M130 100H510V380H130ZM130 193H510M130 287H510M257 100V380M383 100V380";

/** Return the content of the example whose name contains `keyword`, which a lesson's link gives. */
export function findExample(keyword) {
  const [, paths] = Object.entries(EXAMPLES).find(([name]) => name.split(/\W/).includes(keyword)) ?? [];
  return paths && { strokes: paths.map(samplePath) };
}

export function createExampleButtons(onSelect) {
  const buttons = Object.entries(EXAMPLES).map(([name, paths]) =>
    createButton(name, paths.join(""), () => onSelect({ strokes: paths.map(samplePath) })),
  );
  const selectTable = () => onSelect(createFileContent([createExampleTableFile()]));
  return [...buttons, createButton("A table", TABLE_ICON_PATH, selectTable)];
}

function createButton(name, pathData, onclick) {
  const viewBox = `40 0 ${PAD_WIDTH - 80} ${PAD_HEIGHT}`;
  const icon = createSvgElement("svg", { viewBox }, createSvgElement("path", { d: pathData }));
  return createElement("button.example", { "aria-label": name, title: name, onclick }, icon);
}

function samplePath(pathData) {
  const path = createSvgElement("path", { d: pathData });
  return Array.from({ length: Math.ceil(path.getTotalLength() / 6) + 1 }, (_, index) => {
    const { x, y } = path.getPointAtLength(6 * index);
    return [Math.round(x), Math.round(y)];
  });
}
