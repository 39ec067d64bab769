// Loads the parts of the page that depend on the study's views, which the server may need seconds to read.
import { clearError, getElement, getSetup, showError } from "../lib/dom.js";
import { fetchText, parseHtml } from "../lib/http.js";

/** Resolve to the document of maps/parts/map_setup.html. After each failure, offer to repeat the request. */
async function fetchSetupDocument() {
  const retryButton = getElement("retry");
  for (;;) {
    try {
      return parseHtml(await fetchText(getElement("stage").dataset.setup));
    } catch (error) {
      showError(error);
      retryButton.hidden = false;
      await new Promise((resolve) => retryButton.addEventListener("click", resolve, { once: true }));
      retryButton.hidden = true;
      clearError();
    }
  }
}

/** Insert the filters and the notices, and add `bounds` and `revision` to the page's setup. */
export async function loadViewSetup() {
  const setupDocument = await fetchSetupDocument();
  Object.assign(getSetup(), JSON.parse(setupDocument.getElementById("view-setup").textContent));
  for (const part of setupDocument.querySelectorAll("[data-replaces]")) {
    getElement(part.dataset.replaces).replaceWith(...part.childNodes);
  }
}
