// The page image that replaces the pad, with zoom, pan, rotation and region selection.

import { bindGestures } from "../../components/gestures.js";
import { enableRovingTabindex } from "../../components/keyboard-navigation.js";
import { createElement, getElement, renderChildren, setStyles } from "../../dom.js";
import { denormalizeBox, getBoxStyle, normalizeBox } from "../boxes.js";
import { Viewport } from "./viewport.js";

const MAX_ZOOM = 12;
const ZOOM_STEP = 1.6;
const FILL_FRACTION = 0.95; // Of the frame at zoom 1. The margin is for labels at the page's edge.
const TAP_TOLERANCE = 24; // In pixels. A selection under half of this size is ignored as accidental.
const PAN_OFFSETS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

const [frame, regionButton] = [getElement("viewer"), getElement("choose-part")];
const viewport = new Viewport(frame, "The picture to read");
const [regionOutline, boxLayer] = [createElement("div.region"), createElement("div")];

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/** The owner sets `onChange({ rotation, region })` and `onTap(point, tolerance)`, which take input coordinates. */
class PageViewer {
  #page = null;
  #zoom = 1;
  #center = [0.5, 0.5];
  #draggedRegion = null;

  constructor() {
    bindGestures(frame, {
      onTap: (point, target) => this.#handleTap(point, target),
      onDrag: (start, from, to, event) => {
        if (this.#isSelectingRegion(event)) this.#setDraggedRegion(this.#getBoxBetween(start, to));
        else this.#zoomBy(1, from, to);
      },
      onDrop: (start, end, event) => this.#isSelectingRegion(event) && this.#selectRegion(start, end),
      onEnd: () => this.#page.picture && this.#setDraggedRegion(null),
      onZoom: (factor, from, to) => this.#zoomBy(factor, from, to),
    });
    frame.addEventListener("keydown", (event) => this.#handleKey(event));
    enableRovingTabindex(boxLayer);
    new ResizeObserver(() => this.#updateLayout()).observe(frame);
    getElement("zoom-in").addEventListener("click", () => this.#zoomBy(ZOOM_STEP));
    getElement("zoom-out").addEventListener("click", () => this.#zoomBy(1 / ZOOM_STEP));
    getElement("turn").addEventListener("click", () => this.onChange({ rotation: (viewport.rotation + 90) % 360 }));
    getElement("whole-picture").addEventListener("click", () => this.onChange({ region: undefined }));
    regionButton.addEventListener("click", () => (regionButton.ariaPressed = regionButton.ariaPressed !== "true"));
  }

  renderPage(page) {
    const { picture, prediction, lastPrediction, input, error } = page;
    const rotation = input.rotation ?? lastPrediction?.rotation ?? 0;
    if (picture !== viewport.picture || rotation !== viewport.rotation)
      [this.#zoom, regionButton.ariaPressed] = [1, false];
    this.#page = page;
    viewport.setPicture(picture, rotation);
    frame.classList.toggle("waiting", !prediction && !error);
    for (const button of getElement("picture-tools").querySelectorAll("button")) button.disabled = !picture;
    getElement("whole-picture").hidden = !input.region;
    if (!picture) return;
    if (!boxLayer.isConnected) viewport.overlay.append(regionOutline, boxLayer);
    this.#renderRegion();
    this.#updateLayout();
  }

  renderBoxes(dependencies, createBoxes) {
    renderChildren(boxLayer, dependencies, createBoxes);
  }

  /** Pan to `inputBox` unless it is entirely visible. */
  revealBox(inputBox) {
    const [box, size] = [normalizeBox(inputBox, viewport.picture, viewport.rotation), this.#pageSize];
    const center = [0, 1].map((axis) => box[axis] + box[axis + 2] / 2);
    const isClipped = (length, axis) =>
      (2 * Math.abs(center[axis] - this.#center[axis]) + box[axis + 2]) * size[axis] > length;
    if (viewport.frameSize.some(isClipped)) this.#updateLayout(center);
  }

  get #pageSize() {
    return viewport.getFittedSize(Array(2).fill(1 / FILL_FRACTION / this.#zoom));
  }

  /** Convert frame pixels to fractions of the upright page. */
  #normalizePoint(point) {
    return point.map(
      (value, axis) => this.#center[axis] + (value - viewport.frameSize[axis] / 2) / this.#pageSize[axis],
    );
  }

  #isSelectingRegion({ pointerType }) {
    return this.#page.picture && (regionButton.ariaPressed === "true" || (pointerType === "mouse" && this.#zoom === 1));
  }

  /** `center` is clamped, so that the page cannot be dragged out of the frame. */
  #updateLayout(center = this.#center) {
    if (!frame.clientWidth) return;
    const maxOffsets = this.#pageSize.map((length, axis) =>
      Math.max(0, 0.5 - (FILL_FRACTION * viewport.frameSize[axis]) / 2 / length),
    );
    this.#center = center.map((value, axis) => clamp(value, 0.5 - maxOffsets[axis], 0.5 + maxOffsets[axis]));
    viewport.positionPage(this.#pageSize, this.#center);
    frame.classList.toggle("zoomed", this.#zoom > 1);
  }

  /** Scale by `factor`, and move the page's point under `from` to `to`. Return whether the zoom changed. */
  #zoomBy(factor, from = viewport.frameSize.map((length) => length / 2), to = from) {
    const [anchor, previousZoom] = [this.#normalizePoint(from), this.#zoom];
    this.#zoom = clamp(previousZoom * factor, 1, MAX_ZOOM);
    const target = this.#normalizePoint(to);
    this.#updateLayout(this.#center.map((value, axis) => value + anchor[axis] - target[axis]));
    return this.#zoom !== previousZoom;
  }

  #getBoxBetween(...corners) {
    const [[x1, y1], [x2, y2]] = corners.map((point) => this.#normalizePoint(point).map((value) => clamp(value, 0, 1)));
    return [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1)];
  }

  #setDraggedRegion(box) {
    this.#draggedRegion = box;
    this.#renderRegion();
  }

  #renderRegion() {
    const { region } = this.#page.input;
    const box = this.#draggedRegion ?? (region && normalizeBox(region, viewport.picture, viewport.rotation));
    regionOutline.hidden = !box;
    if (box) setStyles(regionOutline, getBoxStyle(box));
  }

  #selectRegion(...corners) {
    const box = this.#getBoxBetween(...corners);
    if (this.#pageSize.some((length, axis) => length * box[axis + 2] < TAP_TOLERANCE / 2)) return;
    regionButton.ariaPressed = false;
    this.onChange({ rotation: viewport.rotation, region: denormalizeBox(box, viewport.picture, viewport.rotation) });
  }

  #handleTap(point, target) {
    if (!this.#page.prediction) return;
    if (target.closest("button")) return target.closest("button").click();
    const { picture, rotation } = viewport;
    const tolerance = (TAP_TOLERANCE * Math.max(picture.width, picture.height)) / Math.max(...this.#pageSize);
    this.onTap(denormalizeBox([...this.#normalizePoint(point), 0, 0], picture, rotation), tolerance);
  }

  #handleKey(event) {
    if (event.target !== frame || !this.#page.picture || event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if (factor) this.#zoomBy(factor);
    else if (event.key in PAN_OFFSETS) this.#zoomBy(1, [0, 0], PAN_OFFSETS[event.key]);
    else if (event.key === "Enter") this.#selectRegion([0, 0], viewport.frameSize);
    else return;
    event.preventDefault();
  }
}

export const pageViewer = new PageViewer();
