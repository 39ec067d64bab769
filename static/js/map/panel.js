// The side panel, whose HTML the server renders.
import { clearError, createElement, getElement, isNarrowScreen, showError } from "../lib/dom.js";
import { LatestRequest, fetchText } from "../lib/http.js";
import { flyToPlace } from "./camera.js";
import { NO_SELECTION, buildQuery, buildSelectionQuery, getPlaceParameters, getSelectedId } from "./state.js";

/** Return the URL of the panel for the state in the page's URL. */
export function buildPanelUrl() {
  if (getSelectedId()) return `panels/zone/?${buildSelectionQuery()}`;
  return `panels/places/?${buildQuery(getPlaceParameters())}`;
}

/** Shows the selected place or, without a selection, the ranking of places. */
export class Panel {
  #element = getElement("panel");
  #latestRequest = new LatestRequest();
  #renderedUnitId = "";

  /** Load the panel for the state in the URL. A failure removes the previous content, and is thrown. */
  async load() {
    const unitId = getSelectedId();
    const url = buildPanelUrl();
    let html;
    try {
      html = await fetchText(url, this.#latestRequest.restart());
    } catch (error) {
      if (error.name !== "AbortError") this.#showFailure(Boolean(unitId));
      throw error;
    }
    const hadFocus = this.#element.contains(document.activeElement);
    this.#element.innerHTML = html;
    if (unitId !== this.#renderedUnitId) {
      this.#element.scrollTop = 0;
      if (hadFocus) this.#element.querySelector("h2[tabindex], button")?.focus();
      if (unitId && isNarrowScreen()) this.#element.scrollIntoView();
    }
    this.#renderedUnitId = unitId;
  }

  /** Bind the panel's buttons, each of which names its action in a data attribute. */
  bindEvents({ deckMap, areas, renderer }) {
    this.#element.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (!button) return;
      const { dataset } = button;
      if (dataset.view) {
        renderer.updateState({ view: dataset.view });
      } else if (dataset.more) {
        this.#loadMoreViews(button).catch((error) => {
          button.disabled = false;
          showError(error);
        });
      } else if (dataset.deleteArea) {
        areas.deleteArea(dataset.deleteArea);
      } else if ("back" in dataset) {
        renderer.updateState(NO_SELECTION);
      } else if (dataset.place) {
        renderer.updateState({ ...NO_SELECTION, [dataset.parameter]: dataset.place });
        flyToPlace(deckMap, Number(dataset.lat), Number(dataset.lon));
      }
    });
  }

  #showFailure(hasSelection) {
    const message = hasSelection ? "This place could not be loaded." : "The places could not be loaded.";
    this.#element.replaceChildren(createElement("p", { className: "muted" }, message));
    if (hasSelection) {
      const backButton = createElement("button", { className: "plain back" }, "← Top places");
      backButton.dataset.back = "";
      this.#element.prepend(backButton);
    }
    this.#renderedUnitId = null;
  }

  async #loadMoreViews(button) {
    clearError();
    button.disabled = true;
    const url = `panels/zone/?${buildSelectionQuery({ offset: button.dataset.more })}`;
    const html = await fetchText(url, this.#latestRequest.restart());
    const fragment = document.createRange().createContextualFragment(html);
    const firstButton = fragment.querySelector("button");
    button.replaceWith(fragment);
    firstButton?.focus({ preventScroll: true });
  }
}
