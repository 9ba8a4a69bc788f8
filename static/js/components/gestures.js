// Tap, drag and pinch recognition for mouse and touch. Points are [x, y] in pixels, relative to the frame.

const TAP_RADIUS = 8;

/**
 * `handlers` has `onTap(point, target)`, `onDrag(start, from, to, event)`, `onDrop(start, end, event)`, `onEnd()`,
 * which also follows a cancelled gesture, and `onZoom(factor, from, to)`, which returns whether the zoom changed.
 */
export function bindGestures(frame, handlers) {
  const pointers = new Map();
  let press = null;

  function getPoint({ clientX, clientY }) {
    const { left, top } = frame.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  frame.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, getPoint(event));
    press = pointers.size === 1 ? { start: getPoint(event), target: event.target, hasMoved: false } : null;
    frame.setPointerCapture(event.pointerId);
  });

  frame.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), getPoint(event)];
    if (!from) return;
    const other = [...pointers.values()].find((point) => point !== from);
    pointers.set(event.pointerId, to);
    if (other) {
      const factor = getDistance(to, other) / getDistance(from, other) || 1;
      handlers.onZoom(factor, getMidpoint(from, other), getMidpoint(to, other));
    } else if (press && (press.hasMoved ||= getDistance(press.start, to) > TAP_RADIUS)) {
      handlers.onDrag(press.start, from, to, event);
    }
  });

  frame.addEventListener("pointerup", (event) => {
    if (press?.hasMoved) handlers.onDrop(press.start, getPoint(event), event);
    else if (press) handlers.onTap(press.start, press.target);
  });

  frame.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    press = null;
    handlers.onEnd();
  });

  // Otherwise Chromium treats a quick drag as a fling, and ignores the next tap.
  const isHandled = ({ touches }) => touches.length > 1 || getComputedStyle(frame).touchAction === "none";
  frame.addEventListener("touchstart", (event) => isHandled(event) && event.preventDefault(), { passive: false });

  function handleWheel(event) {
    // A touchpad pinch arrives as Ctrl+wheel with small deltas. Firefox reports mouse wheel deltas in lines.
    const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.08 : event.ctrlKey ? 0.01 : 0.002));
    if (handlers.onZoom(factor, getPoint(event), getPoint(event)) || event.ctrlKey) event.preventDefault();
  }
  frame.addEventListener("wheel", handleWheel, { passive: false });
}

const getDistance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
const getMidpoint = ([x1, y1], [x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
