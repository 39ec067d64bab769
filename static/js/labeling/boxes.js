// Arithmetic on boxes, each `[left, top, right, bottom]` in pixels of the view.

/** Return `value`, limited to the range from `minimum` to `maximum`. */
export function clamp(value, minimum, maximum) {
  return Math.min(Math.max(value, minimum), maximum);
}

/** Return the box between two points. */
export function buildBox(corner, oppositeCorner) {
  return [
    Math.min(corner.x, oppositeCorner.x),
    Math.min(corner.y, oppositeCorner.y),
    Math.max(corner.x, oppositeCorner.x),
    Math.max(corner.y, oppositeCorner.y),
  ];
}

/** Return the corners of a box clockwise from the top left, so that the opposite of index i is (i + 2) % 4. */
export function getCorners([left, top, right, bottom]) {
  return [{ x: left, y: top }, { x: right, y: top }, { x: right, y: bottom }, { x: left, y: bottom }];
}

/** Return a box moved by the vector from `start` to `end`. */
export function shiftBox([left, top, right, bottom], start, end) {
  const offsetX = end.x - start.x;
  const offsetY = end.y - start.y;
  return [left + offsetX, top + offsetY, right + offsetX, bottom + offsetY];
}

/** Return the left and the right half of a box. */
export function splitBox([left, top, right, bottom]) {
  const centerX = (left + right) / 2;
  return [[left, top, centerX, bottom], [centerX, top, right, bottom]];
}

/** Return the SVG `viewBox` of a square around a box, `scale` times its longer side. */
export function formatSquareViewBox([left, top, right, bottom], scale) {
  const side = scale * Math.max(right - left, bottom - top);
  return `${(left + right - side) / 2} ${(top + bottom - side) / 2} ${side} ${side}`;
}
