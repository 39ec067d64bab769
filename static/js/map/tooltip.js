// The tooltip of the place, view or feature under the pointer.
import { createElement, getElement } from "../lib/dom.js";
import { formatCount, formatLayerValue } from "../lib/format.js";
import { NO_DATA, NO_VALUE, isSmallSample } from "./shades.js";
import { formatPeopleInViews } from "./totals.js";

function listLines(row, legend) {
  if (row.overlay) return [row.label, row.overlay];
  // Hot spots and the bivariate layer are colored by category, and their value is the SDI.
  const isCategorical = legend.layer === "spots" || Boolean(legend.axes);
  const lines = [row.name];
  if (row.shade === NO_DATA) lines.push("No data");
  else if (row.shade === NO_VALUE) lines.push(legend.no_value);
  else if (isCategorical) lines.push(legend.classes[row.shade].label);

  if (row.shade !== NO_DATA && row.value !== null) {
    lines.push(`${isCategorical ? "SDI" : legend.title}: ${formatLayerValue(row.value, legend)}`);
  }
  if (row.low !== null) {
    lines.push(`95% interval: ${formatLayerValue(row.low, legend)} to ${formatLayerValue(row.high, legend)}`);
  }
  if (row.views > 0) lines.push(formatPeopleInViews(row));
  if (isSmallSample(row)) lines.push(`Thin: only ${formatCount(row.basis, "visit")}`);
  return lines.filter(Boolean);
}

/** Describe `row` at a position in pixels from the map's top left. */
export function showTooltip(row, legend, { x, y }) {
  const tooltip = getElement("tooltip");
  const lines = listLines(row, legend).map((line, index) => createElement(index === 0 ? "strong" : "span", {}, line));
  tooltip.replaceChildren(...lines);
  tooltip.style.left = `${x}px`;
  tooltip.style.top = `${y}px`;
  tooltip.hidden = false;
}

/** Hide the tooltip. */
export function hideTooltip() {
  getElement("tooltip").hidden = true;
}
