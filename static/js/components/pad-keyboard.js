// Keyboard drawing: the arrow keys move the pen, and Space starts or ends a stroke.

const STEP_LENGTH = 24;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function enableKeyboardDrawing(pad, width, height) {
  let [x, y] = [width / 2, height / 4];

  function movePen([dx, dy]) {
    x = Math.min(Math.max(x + dx * STEP_LENGTH, 0), width);
    y = Math.min(Math.max(y + dy * STEP_LENGTH, 0), height);
    pad.frame.style.setProperty("--pen-x", `${(100 * x) / width}%`);
    pad.frame.style.setProperty("--pen-y", `${(100 * y) / height}%`);
    if (pad.isDrawing) drawPoint();
  }

  function drawPoint() {
    pad.addPoint([x, y]);
    pad.notifyChange();
  }

  function getKeyAction({ key, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey) return null;
    if (key in DIRECTIONS) return () => movePen(DIRECTIONS[key]);
    if (key === " ") return pad.isDrawing ? () => pad.endStroke() : drawPoint;
    return ["Delete", "Backspace"].includes(key) && (() => pad.clearContent());
  }

  pad.canvas.addEventListener("keydown", (event) => {
    const action = getKeyAction(event);
    if (!action) return;
    event.preventDefault();
    action();
  });

  // Ctrl+Z applies wherever the focus is, except in an input with uncommitted text.
  document.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.shiftKey || event.key.toLowerCase() !== "z") return;
    const { target } = event;
    const container = document.querySelector("dialog[open]") ?? document.querySelector("main > section:not([hidden])");
    const isTyping = target.matches("input:not([type=checkbox], [type=radio])") && target.value !== target.dataset.text;
    if (isTyping || pad.frame.closest("dialog, section") !== container) return;
    event.preventDefault();
    pad.undoChange();
  });
}
