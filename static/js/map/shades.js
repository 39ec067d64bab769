// A row's `shade` is the index of its class in the legend, or one of these negative codes.

/** The row has views, but the measure is undefined for them. */
export const NO_VALUE = -1;
/** The row has no analyzed view. */
export const NO_DATA = -2;

/** Return whether `row` has a value that rests on a small sample of visits. The API calls this `thin`. */
export function isSmallSample(row) {
  return row.thin && row.shade >= 0;
}
