// The totals under the filters, and the cautions about reading them.
import { getElement, setNotice } from "../lib/dom.js";
import { formatCount, formatNumber } from "../lib/format.js";

/** Format the `people` and `views` of a row or of the totals, as in "9 people in 2 views". */
export function formatPeopleInViews({ people, views }) {
  return `${formatCount(people, "person", "people")} in ${formatCount(views, "view")}`;
}

function listCautions(totals, legend, rowCount) {
  const cautions = [];
  if (legend.caution) cautions.push(legend.caution);
  if (totals.model_sets > 1) {
    cautions.push("These views were not all coded by the same models, so places may differ for that reason alone.");
  }
  if (totals.unplaced_views > 0) {
    cautions.push(`${formatCount(totals.unplaced_views, "view has", "views have")} no location.`);
  }
  const offStreetCount = totals.unmatched_views - totals.unplaced_views;
  if (offStreetCount > 0) cautions.push(`${formatCount(offStreetCount, "view is", "views are")} not near any street.`);
  if (legend.in_view > rowCount) {
    cautions.push(`Showing ${formatNumber(rowCount)} of ${formatCount(legend.in_view, "view")}. Zoom in for all.`);
  }
  return cautions;
}

/** Show the `totals` and the cautions for a response that holds `rowCount` rows. */
export function showTotals(totals, legend, rowCount) {
  getElement("totals").textContent = totals.views ? formatPeopleInViews(totals) : "No analyzed views";
  setNotice(getElement("caution"), listCautions(totals, legend, rowCount).join(" "));
}
