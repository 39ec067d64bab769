// The legend of the current layer.
import { createElement, getElement, getSetup } from "../lib/dom.js";
import { NO_DATA, NO_VALUE, isSmallSample } from "./shades.js";

const CLASSES_PER_AXIS = 3;

function createEntry(label, { color, className = "", note } = {}) {
  const swatch = createElement("i", { className: `swatch ${className}` });
  if (color) swatch.style.background = color;
  return createElement("li", {}, swatch, label, note && createElement("em", {}, note));
}

/** Return the classes from highest to lowest, with a note at each end. */
function createClassList({ classes, low, high }) {
  const notesByIndex = { [classes.length - 1]: high, 0: low };
  const entries = classes.map(({ label, color }, index) => createEntry(label, { color, note: notesByIndex[index] }));
  return createElement("ul", { className: "classes" }, ...entries.reverse());
}

function formatRanges([low, high]) {
  return [`under ${low}`, `${low} to ${high}`, `${high} or more`];
}

/** Return the grid of a bivariate layer, with SDI increasing upward and people per view to the right. */
function createBivariateGrid({ classes, axes }) {
  const rows = formatRanges(axes.sdi).map((range, rowIndex) => {
    const swatches = classes
      .slice(CLASSES_PER_AXIS * rowIndex, CLASSES_PER_AXIS * (rowIndex + 1))
      .map(({ color, label }) => createElement("i", { style: `background:${color}`, title: label }));
    return [createElement("span", {}, `SDI ${range}`), ...swatches];
  });
  const columnLabels = formatRanges(axes.count).map((range) => createElement("span", { className: "across" }, range));
  return createElement(
    "div",
    { className: "square" },
    ...rows.reverse().flat(),
    createElement("span"),
    ...columnLabels,
    createElement("span", { className: "axis" }, "People per view"),
  );
}

/** Return the entries for small samples and missing values, for those that occur in `rows`. */
function createMarkList(legend, rows) {
  const list = createElement("ul", { className: "marks" });
  if (rows.some(isSmallSample)) {
    list.append(createEntry(`Thin: fewer than ${getSetup().minVisitCount} visits`, { className: "thin" }));
  }
  if (rows.some((row) => row.shade === NO_VALUE)) list.append(createEntry(legend.no_value));
  if (rows.some((row) => row.shade === NO_DATA)) list.append(createEntry("No data", { className: "no-data" }));
  return list;
}

/** Show the API's `legend` for `rows`. */
export function showLegend(legend, rows) {
  getElement("legend").replaceChildren(
    createElement("p", {}, legend.meaning),
    legend.axes ? createBivariateGrid(legend) : createClassList(legend),
    createMarkList(legend, rows),
    createElement("a", { className: "validation", href: "validation/" }, legend.validation),
  );
}
