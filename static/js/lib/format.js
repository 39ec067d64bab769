// Formatting of numbers for display.

/** Format `number` with thousands separators. */
export function formatNumber(number) {
  return number.toLocaleString("en");
}

/** Format `count` with its noun, as in "1 view" or "2,000 views". */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${formatNumber(count)} ${count === 1 ? singular : plural}`;
}

/** Format a value of the layer that the API's `legend` describes. */
export function formatLayerValue(value, legend) {
  if (legend.percent) return `${(100 * value).toFixed(1)}%`;
  return value.toFixed(legend.layer === "coverage" ? 0 : 2);
}
