// The dialog that exports the filtered data.
import { createElement, getApiUrl, getElement, setNotice } from "../lib/dom.js";
import { sendRequest } from "../lib/http.js";
import { buildQuery, getPlaceParameters, getState } from "./state.js";

// These are slow to make and may be refused, so the page waits for them. The browser streams the others.
const AWAITED_FORMATS = ["png", "html", "xlsx"];
const OBJECT_URL_LIFETIME_MS = 60_000;

function getMapParameters(deckMap, format) {
  const { layer, unit } = getState();
  const parameters = { layer, ...getPlaceParameters() };
  return format === "png" ? { ...parameters, unit, bbox: deckMap.getUncoveredBbox() } : parameters;
}

async function saveResponse(response) {
  const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  createElement("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/** Bind the form that exports a table, and the buttons for the other exports. */
export function bindExportDialog(deckMap) {
  const notice = createElement("p", { className: "notice", role: "status", hidden: true });
  getElement("export-dialog").append(notice);

  function showStatus(text, { isProblem = false } = {}) {
    notice.classList.toggle("problem", isProblem);
    setNotice(notice, text);
  }

  async function downloadExport(parameters) {
    const mapParameters = parameters.table === "map" ? getMapParameters(deckMap, parameters.format) : {};
    const href = getApiUrl(`export/?${buildQuery({ ...parameters, ...mapParameters })}`);
    if (!AWAITED_FORMATS.includes(parameters.format)) {
      showStatus("");
      createElement("a", { href, download: "" }).click();
      return;
    }
    showStatus("Making the file…");
    try {
      await saveResponse(await sendRequest(href));
      showStatus("");
    } catch (error) {
      showStatus(error.message, { isProblem: true });
    }
  }

  getElement("export").addEventListener("submit", (event) => {
    event.preventDefault();
    downloadExport(Object.fromEntries(new FormData(event.target)));
  });
  for (const button of document.querySelectorAll("[data-export]")) {
    const { export: table, format } = button.dataset;
    button.addEventListener("click", () => downloadExport({ table, format }));
  }
}
