// A line chart with labeled axes, and a cursor that the pointer or the arrow keys move.

import { createElement, createSvgElement, replaceChildren } from "../dom.js";
import { formatNumber } from "../format.js";
import { createBandScale, createLinearScale } from "../scales.js";

const MARGIN = { top: 8, right: 12, bottom: 40, left: 58 };
/** In SVG user units. The style sheet sets the height on screen. */
const HEIGHT = 240;
const PLOT_HEIGHT = HEIGHT - MARGIN.top - MARGIN.bottom;

export class Chart {
  #data = null;
  #cursorX = null;
  #svg = createSvgElement("svg", { "aria-hidden": "true" });
  #cursor = createSvgElement("g.cursor");
  #tooltip = createElement("div.readout", { role: "status" });

  constructor(frame, { yTitle, formatTick = formatNumber, formatValue = formatNumber }) {
    Object.assign(this, { frame, yTitle, formatTick, formatValue });
    frame.append(this.#svg, this.#tooltip);
    for (const type of ["pointermove", "pointerdown"])
      frame.addEventListener(type, (event) => this.#handlePointer(event));
    frame.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.#moveCursor(null));
    frame.addEventListener("blur", () => this.#moveCursor(null));
    frame.addEventListener("keydown", (event) => this.#handleKey(event));
    new ResizeObserver(() => this.#drawChart()).observe(frame);
  }

  /**
   * `data` has `lines` of `{ name, color, isDashed, points: [[x, y], ...] }`, `yScale`, `xTitle` and `xMax`.
   * Optional: `shadedPair`, two lines to shade between, and `xLabels`, the categories for x = 0, 1, 2 and so on.
   */
  setData(data) {
    this.#data = data;
    this.#drawChart();
  }

  #drawChart() {
    if (!this.#data || !this.frame.clientWidth) return;
    const { xMax, xLabels, yScale } = this.#data;
    this.zoom = this.frame.clientHeight / HEIGHT;
    this.#svg.setAttribute("viewBox", `0 0 ${this.frame.clientWidth / this.zoom} ${HEIGHT}`);
    const width = this.frame.clientWidth / this.zoom - MARGIN.left - MARGIN.right;
    const xScale = xLabels
      ? createBandScale(xLabels.length)
      : createLinearScale(0, xMax, { roundUpMax: false, maxTickCount: 7 });
    this.projectX = (x) => xScale.normalizeValue(x) * width;
    this.projectY = (y) => (1 - yScale.normalizeValue(y)) * PLOT_HEIGHT;
    const layers = [this.#createAxes(width, xScale), this.#createCurves(width), this.#cursor];
    replaceChildren(this.#svg, createSvgElement("g", { transform: `translate(${MARGIN.left} ${MARGIN.top})` }, layers));
    this.#moveCursor(this.#cursorX);
  }

  #createAxes(width, xScale) {
    const { xTitle, xLabels, yScale } = this.#data;
    const createLabel = (attributes, text) => createSvgElement("text", attributes, text);
    const formatXTick = (tick) => (xLabels ? truncateLabel(xLabels[tick], width / xLabels.length) : formatNumber(tick));
    return [
      yScale.ticks.map((tick) => [
        createSvgElement("line.grid", { x2: width, y1: this.projectY(tick), y2: this.projectY(tick) }),
        createLabel({ x: -8, y: this.projectY(tick) + 4, class: "beside" }, this.formatTick(tick)),
      ]),
      createSvgElement("line.axis", { x2: width, y1: PLOT_HEIGHT, y2: PLOT_HEIGHT }),
      xScale.ticks.map((tick) => createLabel({ x: this.projectX(tick), y: PLOT_HEIGHT + 18 }, formatXTick(tick))),
      createLabel({ x: width / 2, y: PLOT_HEIGHT + 36 }, xTitle),
      createLabel({ transform: `translate(${12 - MARGIN.left} ${PLOT_HEIGHT / 2}) rotate(-90)` }, this.yTitle),
    ];
  }

  /** The nested svg clips everything below the x axis. */
  #createCurves(width) {
    const { lines, shadedPair, xLabels } = this.#data;
    const createShape = (tag, line, points) =>
      createSvgElement(tag, {
        points: points.map(([x, y]) => `${this.projectX(x)},${this.projectY(y)}`).join(" "),
        class: line.isDashed && "dashed",
        style: getLineStyle(line),
      });
    return createSvgElement(
      "svg",
      { x: -4, y: -4, width: width + 8, height: PLOT_HEIGHT + 4, viewBox: `-4 -4 ${width + 8} ${PLOT_HEIGHT + 4}` },
      shadedPair &&
        createShape("polygon", shadedPair[0], [...shadedPair[0].points, ...shadedPair[1].points.toReversed()]),
      lines.map((line) => createShape("polyline", line, line.points)),
      xLabels && lines.map((line) => line.points.map((point) => this.#createMarker(line, point))),
    );
  }

  #createMarker(line, [x, y]) {
    const center = { cx: this.projectX(x), cy: Math.min(this.projectY(y), PLOT_HEIGHT) };
    return createSvgElement("circle", { ...center, r: 4, style: getLineStyle(line) });
  }

  get #xValues() {
    const values = (this.#data?.lines ?? []).flatMap((line) => line.points.map(([x]) => x));
    return [...new Set(values)].sort((a, b) => a - b);
  }

  #handlePointer({ clientX }) {
    const offset = (clientX - this.frame.getBoundingClientRect().left) / this.zoom - MARGIN.left;
    this.#moveCursor(findMinimum(this.#xValues, (x) => Math.abs(this.projectX(x) - offset)));
  }

  #handleKey(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const values = this.#xValues;
    if (this.#cursorX == null) this.#moveCursor(values.at(-1));
    else this.#moveCursor(values[values.indexOf(this.#cursorX) + direction] ?? this.#cursorX);
  }

  #moveCursor(cursorX) {
    this.#cursorX = cursorX;
    this.#tooltip.hidden = cursorX == null;
    if (cursorX == null) return replaceChildren(this.#cursor);
    const { lines, xTitle, xLabels, xMax } = this.#data;
    const nearestPoints = lines
      .filter((line) => line.points.at(-1)?.[0] >= cursorX)
      .map((line) => [line, findMinimum(line.points, ([x]) => Math.abs(x - cursorX))]);
    replaceChildren(
      this.#cursor,
      createSvgElement("line.axis", { x1: this.projectX(cursorX), x2: this.projectX(cursorX), y2: PLOT_HEIGHT }),
      nearestPoints.map(([line, point]) => this.#createMarker(line, point)),
    );
    replaceChildren(
      this.#tooltip,
      createElement("strong", {}, `${xTitle} ${xLabels?.[cursorX] ?? formatNumber(cursorX, 3)}`),
      nearestPoints.map(([line, [, y]]) =>
        createElement("p", {}, createSwatch(line), createElement("span", {}, line.name), this.formatValue(y)),
      ),
    );
    this.#tooltip.classList.toggle("left", cursorX > xMax / 2);
  }
}

export const createSwatch = (line) =>
  createElement(line.isDashed ? "span.swatch.dashed" : "span.swatch", { style: getLineStyle(line) });

export const formatPercentTick = (fraction) => `${formatNumber(100 * fraction)}%`;

/** Beyond the style sheet's palette, successive hues differ by the golden angle. */
const getLineStyle = ({ color }) => ({
  color: `var(--series-${color}, oklch(0.62 0.15 ${137.5 * (Number(color) || 0) + 80}))`,
});

/** Keep the end of `text`, which distinguishes neighboring labels more often than the start. */
function truncateLabel(text, width) {
  const maxLength = Math.max(3, Math.floor(width / 6.5));
  return text.length > maxLength ? `…${text.slice(1 - maxLength)}` : text;
}

const findMinimum = (items, getKey) =>
  items.reduce((best, item) => (getKey(item) < getKey(best) ? item : best), items[0]);
