// A network diagram with one row per layer, and the strongest connections as edges between rows.

import { createSvgElement, replaceChildren } from "../../dom.js";
import { LayerRow } from "./layer-row.js";

/** `onSelect({ layer, unit })` is called when a unit is selected. Layer 0 is the input. */
export class Diagram {
  #edges = createSvgElement("svg.wires", { "aria-hidden": "true" });
  #rows = [];
  #layoutKey = "";
  #lastArguments = null;

  constructor(element, onSelect) {
    Object.assign(this, { element, onSelect });
    const renderAgain = () => this.#lastArguments && element.clientWidth && this.renderLayers(...this.#lastArguments);
    new ResizeObserver(() => requestAnimationFrame(renderAgain)).observe(element);
  }

  /** `layers` are as in the response of /api/inspect, each with an optional `annotation`. */
  renderLayers(layers, selection) {
    this.#lastArguments = [layers, selection];
    const layoutKey = JSON.stringify([
      this.element.clientWidth,
      layers.map((layer) => [layer.shape, layer.activations.length]),
    ]);
    if (layoutKey !== this.#layoutKey) this.#buildRows(layers);
    this.#layoutKey = layoutKey;
    this.#rows.forEach((row, index) => {
      row.renderActivations(layers[index]);
      row.selectUnit(index === selection?.layer ? selection.unit : null);
    });
    replaceChildren(
      this.#edges,
      layers.map(({ connections }, index) =>
        connections.map((connection) => this.#createEdge(index, connection, selection)),
      ),
    );
  }

  #buildRows(layers) {
    const { element } = this;
    element.classList.toggle("convolutional", layers[1].kind === "convolution");
    this.#rows = layers.map(
      (layer, index) => new LayerRow(layer, element.id, (unit) => this.onSelect({ layer: index, unit })),
    );
    replaceChildren(element, this.#edges, ...this.#rows.map((row) => row.element));
    this.#rows.forEach((row) => row.arrangeUnits());
    this.#rows.forEach((row) => row.measureCenters(element.getBoundingClientRect()));
  }

  #createEdge(layer, { source, target, strength }, selection) {
    const [from, to] = [this.#rows[layer - 1].centers[source], this.#rows[layer].centers[target]];
    if (!from || !to) return null;
    const isEmphasized = selection?.unit === { [layer]: target, [layer - 1]: source }[selection?.layer];
    return createSvgElement("line", {
      x1: from.x,
      y1: from.y,
      x2: to.x,
      y2: to.y,
      class: strength > 0 ? "positive" : "negative",
      "stroke-width": 0.5 + 1.5 * Math.abs(strength),
      opacity: (0.15 + 0.6 * Math.abs(strength)) * (isEmphasized ? 1 : 0.3),
    });
  }
}
