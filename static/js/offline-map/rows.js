// The exported map stores its places and layers by column. These functions return them by row.
import { getSetup } from "../lib/dom.js";
import { isSmallSample } from "../map/shades.js";

const SMALL_SAMPLE_ALPHA = 90;

function readRow(columns, index) {
  return Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[index]]));
}

/** Return the place at `index`, with its values in `layer`. */
export function buildRow(layer, index) {
  return { index, ...readRow(getSetup().places, index), ...readRow(layer.columns, index) };
}

/** Return every place with its values and its `color` in `layer`. */
export function buildRows(layer) {
  return layer.columns.shade.map((shade, index) => {
    const row = buildRow(layer, index);
    const color = layer.palette.at(shade);
    return { ...row, color: isSmallSample(row) ? color.with(3, SMALL_SAMPLE_ALPHA) : color };
  });
}

/** Return GeoJSON features. Larger places come first, so that they hide no smaller ones. */
export function buildFeatures(rows) {
  return rows
    .toSorted((first, second) => second.size - first.size)
    .map((row) => {
      const lineColor = row.geometry.type.endsWith("LineString") ? row.color : [255, 255, 255, 0];
      return { type: "Feature", geometry: row.geometry, properties: { ...row, lineColor } };
    });
}
