// The side panel of the exported map: the top places, or all the measures of one place.
import { createElement, getElement, getSetup, isNarrowScreen } from "../lib/dom.js";
import { formatCount, formatLayerValue } from "../lib/format.js";
import { isSmallSample } from "../map/shades.js";
import { formatPeopleInViews } from "../map/totals.js";
import { buildRow } from "./rows.js";

const RANKING_TITLES = { lingering: "Where people stop and gather", corridors: "Where they mostly pass" };
const RANKING_NOTE = "A place with few visits ranks lower. Click any place on the map for its figures.";
// The value of these layers is the SDI, which has a row of its own.
const CATEGORICAL_LAYERS = ["spots", "count_sdi"];

function createNote(text) {
  return createElement("p", { className: "muted" }, text);
}

function getSdiLayer() {
  return getSetup().layers.find(({ legend }) => legend.layer === "sdi");
}

function createPlaceItem(index, onSelect) {
  const row = buildRow(getSdiLayer(), index);
  const button = createElement(
    "button",
    { className: "plain", onclick: () => onSelect(index) },
    createElement("strong", {}, row.name),
    createElement("span", { className: "n" }, `SDI ${row.value.toFixed(2)}`),
  );
  return createElement("li", {}, button);
}

/** List the top places. `onSelect` is called with the index of one that the user clicks. */
export function showRankings(onSelect) {
  const sections = Object.entries(getSetup().rankings)
    .filter(([, indices]) => indices.length)
    .flatMap(([key, indices]) => [
      createElement("h2", {}, RANKING_TITLES[key]),
      createElement("ol", { className: "places" }, ...indices.map((index) => createPlaceItem(index, onSelect))),
    ]);
  if (!sections.length) sections.push(createElement("h2", {}, "No place stands out"));
  getElement("panel").replaceChildren(...sections, createNote(RANKING_NOTE));
}

function createMeasureRow(layer, index) {
  const { legend } = layer;
  const { value, low, high } = buildRow(layer, index);
  const missingText = legend.measured ? "–" : legend.no_value;
  const interval = low === null ? "" : [low, high].map((limit) => formatLayerValue(limit, legend)).join(" to ");
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, legend.title),
    createElement("td", { className: "n" }, value === null ? missingText : formatLayerValue(value, legend)),
    createElement("td", { className: "n muted nowrap" }, interval),
  );
}

/** Show the measures of the place at `index`. `onClose` is called when the user leaves it. */
export function showPlace(index, onClose) {
  const row = buildRow(getSdiLayer(), index);
  const layers = getSetup().layers.filter(({ legend }) => !CATEGORICAL_LAYERS.includes(legend.layer));
  const caution = isSmallSample(row) ? ` Its SDI rests on only ${formatCount(row.basis, "visit")}.` : "";
  const panel = getElement("panel");
  panel.replaceChildren(
    createElement("button", { className: "plain back", onclick: onClose }, "← Top places"),
    createElement("h2", {}, row.name),
    createNote(`${formatPeopleInViews(row)}.${caution} Ranges are 95% intervals.`),
    createElement("table", {}, createElement("tbody", {}, ...layers.map((layer) => createMeasureRow(layer, index)))),
  );
  if (isNarrowScreen()) panel.scrollIntoView();
}
