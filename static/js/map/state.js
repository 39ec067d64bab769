// The state of the map page, all of which is stored in its URL.
import { getSetup } from "../lib/dom.js";

/** The query parameters that filter views. */
export const FILTER_NAMES = [
  "period",
  "hour",
  "weekday",
  "month",
  "date_from",
  "date_to",
  "source",
  "side",
  "kind",
  "where",
  "cyclists",
];
/** The state changes that deselect the cell, area or street side. */
export const NO_SELECTION = { hex_id: "", area_id: "", segment: "" };

const DEFAULT_STATE = { layer: "sdi", resolution: "9", unit: "cells" };

function hasStreets() {
  return Boolean(getSetup().featureLayers?.some(({ kind }) => kind === "streets"));
}

/** Return the URL's query parameters as strings, with defaults for those that are absent. */
export function getState() {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  // A study with streets opens on them, unless the URL is about cells.
  const unit = hasStreets() && !parameters.hex_id && !parameters.resolution ? "segments" : DEFAULT_STATE.unit;
  return { ...DEFAULT_STATE, unit, ...parameters };
}

/** Return the id of the selected cell, area or street side, or an empty string. */
export function getSelectedId() {
  const { hex_id, area_id, segment } = getState();
  return hex_id ?? area_id ?? segment ?? "";
}

/** Write `changes` to the URL. An empty value restores the default. With `replace`, no history entry is added. */
export function setState(changes, { replace = false } = {}) {
  const entries = Object.entries({ ...getState(), ...changes })
    .filter(([, value]) => value)
    .filter(([name, value]) => String(value) !== DEFAULT_STATE[name] || (name === "unit" && hasStreets()));
  const query = new URLSearchParams(entries).toString().replaceAll("%2C", ",");
  if (query === location.search.slice(1)) return;
  const url = query ? `${location.pathname}?${query}` : location.pathname;
  if (replace) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
}

/** Return a query string of the filters, `resolution`, `estimates` and `extraParameters`, without empty values. */
export function buildQuery(extraParameters = {}) {
  const state = getState();
  const stateEntries = [...FILTER_NAMES, "resolution", "estimates"].map((name) => [name, state[name]]);
  const entries = [...stateEntries, ...Object.entries(extraParameters)];
  return new URLSearchParams(entries.filter(([, value]) => value)).toString();
}

/** Like `buildQuery`, but with the selected place too. */
export function buildSelectionQuery(extraParameters = {}) {
  const { hex_id, area_id, segment } = getState();
  return buildQuery({ hex_id, area_id, segment, ...extraParameters });
}

/** Return the parameters that say which places the map shows. Single views are ranked by their cells. */
export function getPlaceParameters() {
  const { unit, area_file } = getState();
  return { unit: unit === "views" ? "" : unit, area_file: unit === "areas" ? area_file : "" };
}
