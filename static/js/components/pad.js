// A drawing surface with an undo stack.

import { enableKeyboardDrawing } from "./pad-keyboard.js";

/** The coordinate system of strokes, independent of the canvas size on screen. */
export const [PAD_WIDTH, PAD_HEIGHT] = [640, 480];
export const BLANK_CONTENT = { strokes: [] };
const PEN_WIDTH = 18;
const TAP_RADIUS = 6;

/** `content` is `{ strokes }`, or any object passed to `pushContent`. `onChange()` is called after each change. */
export class Pad {
  content = BLANK_CONTENT;
  #undoStack = [];
  #activeStroke = null;
  #press = null;
  #storageItem = null;

  constructor(frame, onChange) {
    this.frame = frame;
    this.canvas = frame.querySelector("canvas");
    this.onChange = onChange;
    frame.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    frame.addEventListener("pointermove", (event) => this.#handlePointerMove(event));
    frame.addEventListener("lostpointercapture", (event) => this.#handlePointerUp(event));
    // Otherwise Chromium treats a quick stroke as a fling, and ignores the next tap.
    frame.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    enableKeyboardDrawing(this, PAD_WIDTH, PAD_HEIGHT);
    new ResizeObserver(() => this.#resizeCanvas()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#paintStrokes());
  }

  get isBlank() {
    return this.content === BLANK_CONTENT;
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get isDrawing() {
    return this.#activeStroke !== null;
  }

  pushContent(content) {
    this.#undoStack.push(this.content);
    this.#setContent(content);
  }

  clearContent() {
    if (!this.isBlank) this.pushContent(BLANK_CONTENT);
  }

  undoChange() {
    if (this.canUndo) this.#setContent(this.#undoStack.pop());
  }

  /** Restore the strokes of `storageItem`, which calls `onChange`, and save later changes to it. */
  persistStrokes(storageItem) {
    this.#storageItem = storageItem;
    if (storageItem.readValue()) this.resetContent({ strokes: storageItem.readValue() });
  }

  /** Set the content and clear the undo stack. */
  resetContent(content = BLANK_CONTENT) {
    this.#undoStack = [];
    this.#setContent(content);
  }

  /** Remove `strokes` without undo, and keep the others. */
  removeStrokes(strokes) {
    const remaining = this.content.strokes.filter((stroke) => !strokes.includes(stroke));
    const activeStroke = this.#activeStroke;
    this.resetContent(remaining.length ? { strokes: remaining } : BLANK_CONTENT);
    this.#activeStroke = remaining.includes(activeStroke) ? activeStroke : null;
  }

  /** Append `point` to the active stroke, starting one if there is none. */
  addPoint(point) {
    if (!this.#activeStroke) {
      this.#undoStack.push(this.content);
      this.#activeStroke = [];
      this.content = { strokes: [...(this.content.strokes ?? []), this.#activeStroke] };
    }
    this.#activeStroke.push(point);
  }

  endStroke() {
    this.#setContent(this.content);
  }

  /** Repaint, and call `onChange`. */
  notifyChange() {
    this.frame.classList.toggle("blank", this.isBlank);
    this.#paintStrokes();
    this.onChange();
  }

  #setContent(content) {
    this.content = content;
    this.#activeStroke = null;
    this.#storageItem?.writeValue(this.isBlank ? undefined : content.strokes);
    this.notifyChange();
  }

  #handlePointerDown(event) {
    if (event.button !== 0 || this.#press) return;
    this.#press = { id: event.pointerId, start: this.#getPoint(event), button: event.target.closest("button") };
    this.frame.setPointerCapture(event.pointerId);
  }

  #handlePointerMove(event) {
    if (event.pointerId !== this.#press?.id) return;
    if (!this.isDrawing) {
      const [[startX, startY], [x, y]] = [this.#press.start, this.#getPoint(event)];
      if (Math.hypot(x - startX, y - startY) < TAP_RADIUS) return;
      this.addPoint(this.#press.start);
    }
    const coalesced = event.getCoalescedEvents?.() ?? [];
    for (const move of coalesced.length ? coalesced : [event]) this.addPoint(this.#getPoint(move));
    this.notifyChange();
  }

  /** A tap clicks the overlaid button under it, if any. Otherwise it draws a dot, unless the content is an image. */
  #handlePointerUp(event) {
    if (event.pointerId !== this.#press?.id) return;
    const { start, button } = this.#press;
    this.#press = null;
    if (!this.isDrawing && button) button.click();
    else if (!this.isDrawing && this.content.strokes) this.addPoint(start);
    if (this.isDrawing) this.endStroke();
  }

  #getPoint({ clientX, clientY }) {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    const point = [clientX - left, clientY - top].map((offset) => Math.round((10 * offset * PAD_WIDTH) / width) / 10);
    // Clamp, because points outside the pad would be recognized but invisible.
    return point.map((value, axis) => Math.min(Math.max(value, 0), axis ? PAD_HEIGHT : PAD_WIDTH));
  }

  #resizeCanvas() {
    if (!this.canvas.clientWidth) return;
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round((this.canvas.width * PAD_HEIGHT) / PAD_WIDTH);
    this.#paintStrokes();
  }

  #paintStrokes() {
    const context = this.canvas.getContext("2d");
    const scale = this.canvas.width / PAD_WIDTH;
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.clearRect(0, 0, PAD_WIDTH, PAD_HEIGHT);
    context.strokeStyle = getComputedStyle(this.canvas).color;
    context.lineWidth = PEN_WIDTH;
    context.lineCap = context.lineJoin = "round";
    context.stroke(new Path2D(createSmoothPath(this.content.strokes ?? [])));
  }
}

/** The server accepts strokes in any unit, so it cannot tell an accidental tap from a very small digit. */
export function isDot(strokes) {
  const getExtent = (values) => Math.max(...values) - Math.min(...values);
  return strokes?.every((points) => [0, 1].every((axis) => getExtent(points.map((point) => point[axis])) < PEN_WIDTH));
}

export function rejectDot(strokes) {
  if (isDot(strokes)) throw new Error("That is only a dot. Write the digit first.");
}

/** Return an SVG path of quadratic curves between segment midpoints, so that a fast stroke has no corners. */
function createSmoothPath(strokes) {
  const createCurve = ([x, y], index, points) => {
    const [nextX, nextY] = points[index + 1] ?? [index ? x : x + 0.1, y]; // A zero-length path is not painted.
    return `Q${x} ${y} ${(x + nextX) / 2} ${(y + nextY) / 2}`;
  };
  return strokes.map((points) => `M${points[0].join(" ")}${points.map(createCurve).join("")}`).join("");
}
