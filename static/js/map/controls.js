// The form that selects the layer, the spatial unit and the filters.
import { createElement, getElement, isNarrowScreen } from "../lib/dom.js";
import { getFilterChanges, setControlValue, showFilters } from "./filter-controls.js";
import { getOverlayChanges } from "./overlays.js";
import { FILTER_NAMES, NO_SELECTION, buildQuery, getState } from "./state.js";

// Precedes a file's name in a value of the `by` menu.
const AREA_FILE_PREFIX = "areas:";

/** Offer each file of areas in the `by` menu, if there are several. */
function showAreaFiles(boundaries) {
  const files = [...new Set(boundaries.map(({ properties }) => properties.layer))];
  const group = getElement("area-choices");
  const values = files.length > 1 ? files.map((file) => AREA_FILE_PREFIX + file) : [];
  const [allAreas, ...options] = group.children;
  allAreas.disabled = !files.length;
  if (options.map(({ value }) => value).join() === values.join()) return;
  const newOptions = values.map((value, index) => createElement("option", { value }, files[index]));
  group.replaceChildren(allAreas, ...newOptions);
}

function getUnitValue({ unit, resolution, area_file }) {
  if (unit === "cells") return resolution;
  return unit === "areas" && area_file && getElement("area-choices").children.length > 1
    ? AREA_FILE_PREFIX + area_file
    : unit;
}

/** Set the form's controls, and the links that carry the filters, to `state`. */
export function showControls(state, boundaries) {
  const form = getElement("controls");
  showAreaFiles(boundaries);
  const values = { ...state, by: getUnitValue(state) };
  for (const name of ["layer", "by", "basemap"]) {
    setControlValue(form.elements[name], values[name] ?? "");
  }
  form.querySelector("[value=spots]").disabled = state.unit === "views";
  form.querySelector("[value=entropy_corrected]").disabled = state.unit === "views";

  showFilters(state);
  for (const link of document.querySelectorAll("[data-filtered]")) link.search = buildQuery();
}

/** Return the state changes for a `value` of the `by` menu: an H3 resolution, a unit or a file of areas. */
function getUnitChanges(value) {
  const changes = { ...NO_SELECTION, unit: value, area_file: "" };
  if (!Number.isNaN(Number(value))) return { ...changes, unit: "cells", resolution: value };
  if (value.startsWith(AREA_FILE_PREFIX)) {
    return { ...changes, unit: "areas", area_file: value.slice(AREA_FILE_PREFIX.length) };
  }
  // Single views have no hot spots.
  return value === "views" && getState().layer === "spots" ? { ...changes, layer: "" } : changes;
}

function getChanges(control) {
  if (control.name === "by") return getUnitChanges(control.value);
  return control.name === "overlay" ? getOverlayChanges() : getFilterChanges(control);
}

/** Bind the form's controls, and its buttons that open dialogs. */
export function bindControls(renderer) {
  const form = getElement("controls");
  form.inert = false;
  if (isNarrowScreen()) getElement("filters").open = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    const changes = getChanges(target);
    if (changes) renderer.updateState(changes);
  });
  getElement("clear").addEventListener("click", () => {
    renderer.updateState(Object.fromEntries(FILTER_NAMES.map((name) => [name, ""])));
  });
  for (const button of form.querySelectorAll("[data-open]")) {
    button.addEventListener("click", () => getElement(button.dataset.open).showModal());
  }
}
