// Box geometry. Boxes are [x, y, width, height]. The API's are in pixels of the input, and normalized ones are in
// fractions of the upright page.

/** `size` has the `width` and `height` of the input, and `rotation` is in degrees clockwise. */
export const normalizeBox = (box, size, rotation) =>
  rotateBox(
    box.map((value, index) => value / (index % 2 ? size.height : size.width)),
    rotation,
  );

export const denormalizeBox = (box, size, rotation) =>
  rotateBox(box, (360 - rotation) % 360).map((value, index) => value * (index % 2 ? size.height : size.width));

/** Return the CSS custom properties that position an element at a normalized `box`. */
export function getBoxStyle(box) {
  return Object.fromEntries(["--x", "--y", "--width", "--height"].map((name, index) => [name, `${100 * box[index]}%`]));
}

/** Return the area of the intersection divided by that of the larger box. */
export function computeOverlap(first, second) {
  const [width, height] = [0, 1].map(
    (axis) =>
      Math.min(first[axis] + first[axis + 2], second[axis] + second[axis + 2]) - Math.max(first[axis], second[axis]),
  );
  return width > 0 && height > 0 ? (width * height) / Math.max(first[2] * first[3], second[2] * second[3]) : 0;
}

/** Return 0 for a point inside the box. */
export function computeDistanceToBox([x, y, width, height], [pointX, pointY]) {
  return Math.hypot(Math.max(x - pointX, 0, pointX - x - width), Math.max(y - pointY, 0, pointY - y - height));
}

function rotateBox([x, y, width, height], rotation) {
  return rotation ? rotateBox([1 - y - height, x, height, width], rotation - 90) : [x, y, width, height];
}
