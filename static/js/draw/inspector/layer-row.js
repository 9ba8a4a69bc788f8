// One layer of the network diagram: the input image, a mosaic of feature maps, or a grid of units.

import { onArrowKey } from "../../components/keyboard-navigation.js";
import { createMosaic, paintMatrix } from "../../components/tile.js";
import { createElement } from "../../dom.js";
import { formatCount } from "../../format.js";

const TITLES = { input: "Input", convolution: "Convolution", dense: "Hidden layer", output: "Output" };

/** After `measureCenters`, `centers` has the position in the diagram of each unit, feature map or input pixel. */
export class LayerRow {
  #columnCount = 1;
  #selectedUnit = null;

  constructor(layer, diagramId, onSelect) {
    const [title, isInput] = [TITLES[layer.kind], layer.kind === "input"];
    this.layer = layer;
    this.annotation = createElement("span");
    this.canvas = layer.maps.length ? createElement("canvas.tile", { "aria-hidden": "true" }) : null;
    this.canvas?.classList.toggle("signed", layer.kind === "convolution");
    this.units = isInput ? [] : layer.activations.map((_, unit) => createUnitOption(layer, unit, diagramId, onSelect));
    const attributes = isInput ? {} : { role: "listbox", tabindex: 0, "aria-label": `${title} ${layer.number}` };
    this.grid = createElement(`div.units.${layer.kind}`, attributes, this.canvas, this.units);
    const caption = [
      createElement("strong", {}, title),
      createElement("span", {}, formatLayerSize(layer)),
      this.annotation,
    ];
    this.element = createElement(
      this.canvas ? "div.layer" : "div.layer.wired",
      {},
      createElement("p", {}, caption),
      this.grid,
    );
    const moveSelection = (offset) => {
      const unit = this.#selectedUnit === null ? 0 : this.#selectedUnit + offset;
      if (unit in this.units) onSelect(unit);
    };
    onArrowKey(this.grid, moveSelection, () => this.#columnCount);
  }

  /** Use the fewest rows that keep the minimum unit width, or one more if that fills every row. */
  arrangeUnits() {
    const [unitCount, width] = [this.units.length, this.grid.clientWidth];
    const minRowCount = Math.ceil(unitCount / Math.floor(width / getMinUnitWidth(this.layer, width)));
    const rowCount = [minRowCount, minRowCount + 1].find((count) => unitCount % count === 0) ?? minRowCount;
    this.#columnCount = Math.ceil(unitCount / rowCount) || 1;
    this.grid.style.setProperty("--columns", this.#columnCount);
    this.grid.classList.add("arranged");
  }

  measureCenters(origin) {
    const getPosition = (element, xFraction = 0.5, yFraction = 0.5) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      return { x: left - origin.left + xFraction * width, y: top - origin.top + yFraction * height };
    };
    if (this.units.length) {
      this.centers = this.units.map((unit) => getPosition(unit));
    } else {
      const side = this.layer.maps[0].length;
      this.centers = Array.from({ length: side * side }, (_, index) =>
        getPosition(this.grid, ((index % side) + 0.5) / side, (Math.floor(index / side) + 0.5) / side),
      );
    }
  }

  renderActivations({ maps, activations, annotation = "" }) {
    this.annotation.textContent = annotation;
    if (this.canvas) return paintMatrix(this.canvas, createMosaic(maps, this.#columnCount));
    this.units.forEach((unit, index) => {
      unit.style.setProperty("--lit", Math.abs(activations[index]));
      unit.classList.toggle("below-zero", activations[index] < 0);
      unit.classList.toggle("bright", activations[index] > 0.5);
    });
  }

  selectUnit(unit) {
    if (unit === this.#selectedUnit) return;
    this.#selectedUnit = unit;
    this.units.forEach((option, index) => (option.ariaSelected = index === unit));
    if (unit in this.units) this.grid.setAttribute("aria-activedescendant", this.units[unit].id);
    else this.grid.removeAttribute("aria-activedescendant");
  }
}

export function formatUnitName({ kind, classes }, unit) {
  if (kind === "output") return `Output ${classes[unit].length > 1 ? `“${classes[unit]}”` : classes[unit]}`;
  return `${kind === "convolution" ? "Feature map" : "Unit"} ${unit + 1}`;
}

function createUnitOption(layer, unit, diagramId, onSelect) {
  const [id, name] = [`${diagramId}-${layer.number}-${unit}`, formatUnitName(layer, unit)];
  return createElement(
    "span",
    { id, role: "option", "aria-selected": "false", "aria-label": name, title: name, onclick: () => onSelect(unit) },
    layer.kind === "output" && getClassSymbol(layer.classes[unit]),
  );
}

function getClassSymbol(className) {
  if (className === "several digits") return "…";
  return className.length > 1 ? "?" : className;
}

function getMinUnitWidth({ kind, maps, activations }, rowWidth) {
  if (kind !== "convolution") return activations.length > 30 ? 12 : 9;
  return Math.min(maps.length <= 32 || maps[0].length > 8 ? 36 : 18, rowWidth / 12);
}

function formatLayerSize({ kind, units, activations, maps }) {
  const mapSize = maps.length ? `${maps[0].length}×${maps[0].length}` : "";
  if (kind === "input") return `${mapSize} pixels`;
  const count = activations.length < units ? `${activations.length} of ${formatCount(units)}` : units;
  return mapSize ? `${count} maps, ${mapSize}` : `${count} units`;
}
