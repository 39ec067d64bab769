// The switches under the legend: the kind of photo, and raw or corrected estimates.
import { getElement, setNotice } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { getState } from "./state.js";

const KIND_NOTES = {
  panorama: "Showing panoramas only: flat photos count differently.",
  flat: "Showing flat photos only: panoramas count differently.",
  all: "Flat photos and panoramas are mixed, and their counts are not comparable.",
};

/** Offer to restrict an exported table to the kind that the map shows by default. */
function showExportOption(kinds) {
  const option = getElement("export-kinds");
  option.hidden = !kinds || Boolean(getState().kind);
  Object.assign(option.querySelector("input"), { disabled: option.hidden, value: kinds?.shown });
}

function showKindSwitch(kinds) {
  const container = getElement("kind-switch");
  container.hidden = !kinds;
  showExportOption(kinds);
  if (!kinds) return;
  for (const input of container.querySelectorAll("input")) input.checked = input.value === kinds.shown;
  for (const [kind, viewCount] of Object.entries(kinds.views)) {
    container.querySelector(`[value=${kind}] + small`).textContent = formatCount(viewCount, "view");
  }
  const note = container.querySelector("p");
  note.textContent = KIND_NOTES[kinds.shown];
  note.classList.toggle("notice", kinds.shown === "all");
}

function showEstimatesSwitch(correction) {
  const container = getElement("estimates-switch");
  container.hidden = !correction;
  if (!correction) return;
  const isRequested = getState().estimates === "corrected";
  for (const input of container.querySelectorAll("input")) input.checked = Boolean(input.value) === isRequested;
  const note = container.querySelector("p");
  setNotice(note, isRequested ? correction.note : "");
  note.classList.toggle("notice", !correction.applied);
}

/** Show each switch that applies to a layer's response, in the position that the response reports. */
export function showSwitches({ totals, legend }) {
  showKindSwitch(totals.kinds);
  showEstimatesSwitch(legend.correction);
}
