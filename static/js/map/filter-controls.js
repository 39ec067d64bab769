// The controls of the filters. A group of checkboxes holds one parameter, as a comma-separated list.
import { createElement, getElement, setNotice } from "../lib/dom.js";
import { FILTER_NAMES } from "./state.js";

const CHECKBOX_NAMES = ["period", "weekday", "month"];
// The switch of the kind of photo shows what the server chose, so it is set with the layer.
const CONTROL_NAMES = FILTER_NAMES.filter((name) => name !== "kind" && !CHECKBOX_NAMES.includes(name));

function getCheckboxes(name) {
  return [...getElement("controls").elements[name]];
}

function getTickedCheckboxes(name) {
  return getCheckboxes(name).filter((checkbox) => checkbox.checked);
}

/** Set a menu or a text field to `value`. */
export function setControlValue(control, value) {
  // A URL can hold a value that the menu does not offer, such as two sources.
  if (control.options && ![...control.options].some((option) => option.value === value)) {
    control.append(createElement("option", { value }, value.replaceAll("_", " ")));
  }
  // A field is set only when its parameter changes, so that a refresh does not discard what is being typed.
  if (control.options || control.dataset.shownValue !== value) control.value = value;
  control.dataset.shownValue = value;
}

/** Tick the checkboxes that `parameters` list, and summarize the time filters. */
export function showTimeFilters(parameters) {
  const phrases = [];
  for (const name of CHECKBOX_NAMES) {
    const values = (parameters[name] ?? "").split(",");
    for (const checkbox of getCheckboxes(name)) checkbox.checked = values.includes(checkbox.value);
    phrases.push(getTickedCheckboxes(name).map(({ dataset }) => dataset.title).join(", "));
  }
  phrases.push(parameters.hour?.replaceAll(",", ", "));
  getElement("time-summary").textContent = phrases.filter(Boolean).join("; ") || "any";
}

/** Set the filters' controls to `state`. */
export function showFilters(state) {
  const { elements } = getElement("controls");
  for (const name of CONTROL_NAMES) setControlValue(elements[name], state[name] ?? "");
  showTimeFilters(state);
  const filterCount = FILTER_NAMES.filter((name) => state[name]).length;
  setNotice(getElement("filter-count"), filterCount ? String(filterCount) : "");
}

/** Return the state changes for a control that the user has changed, or null while its value is incomplete. */
export function getFilterChanges(control) {
  const { name, value } = control;
  // A date field reports each digit of the year, as in 0002.
  if (!control.validity.valid) return null;
  if (CHECKBOX_NAMES.includes(name)) return { [name]: getTickedCheckboxes(name).map((box) => box.value).join(",") };
  // A side of the street exists only in panoramas.
  if (name === "kind" && value !== "panorama") return { kind: value, side: "" };
  if (control.id === "condition-menu") {
    control.value = "";
    return { where: [control.form.elements.where.value, value].filter(Boolean).join(",") };
  }
  return { [name]: value };
}
