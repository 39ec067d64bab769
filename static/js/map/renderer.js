// Updates the map, the controls, the panel and the view dialog to match the URL.
import { clearError, getApiUrl, getElement, showError } from "../lib/dom.js";
import { showControls } from "./controls.js";
import { Overlays, isOverlayShown } from "./overlays.js";
import { buildPanelUrl } from "./panel.js";
import { buildQuery, getPlaceParameters, getState, setState } from "./state.js";
import { selectSide } from "./streets.js";

const ENDPOINT_BY_UNIT = { areas: "areas", segments: "segments", views: "points" };
// Pages show the kind of photo with more views by default, and the API does so on request.
const MAIN_KIND = "main";

/** Remembers what each part of the page shows, and reloads only the parts whose request has changed. */
export class Renderer {
  #deckMap;
  #areas;
  #overlays;
  #measureLayer;
  #panel;
  #viewDialog;
  #renderedLayerUrl = null;
  #renderedPanelUrl = null;
  #renderedViewId = "";

  constructor({ deckMap, areas, measureLayer, panel, viewDialog }) {
    this.#deckMap = deckMap;
    this.#areas = areas;
    this.#overlays = new Overlays(deckMap);
    this.#measureLayer = measureLayer;
    this.#panel = panel;
    this.#viewDialog = viewDialog;
    getElement("retry").addEventListener("click", () => this.render());
  }

  /** Write `changes` to the URL, and render them. */
  updateState(changes) {
    setState(changes);
    this.render();
  }

  /** Make the next render reload the layer and, unless `keepPanel` is set, the panel. Call it when data changes. */
  invalidate({ keepPanel = false } = {}) {
    this.#renderedLayerUrl = null;
    if (!keepPanel) this.#renderedPanelUrl = null;
  }

  /** Render the state in the URL. Resolves once the layer and the panel are shown. */
  async render() {
    const state = getState();
    const layerUrl = this.#buildLayerUrl(state);
    const panelUrl = buildPanelUrl();
    const viewId = state.view ?? "";
    const isLayerStale = layerUrl !== this.#renderedLayerUrl;
    const isPanelStale = panelUrl !== this.#renderedPanelUrl;
    const isViewStale = viewId !== this.#renderedViewId;
    this.#renderedLayerUrl = layerUrl;
    this.#renderedPanelUrl = panelUrl;
    this.#renderedViewId = viewId;

    if (isLayerStale || isPanelStale || isViewStale) {
      clearError();
      getElement("retry").hidden = true;
    }
    showControls(state, this.#areas.boundaries);
    this.#outlineAreas();
    this.#overlays.render(this.#areas.boundaries).catch((error) => this.#offerRetry(error));
    this.#deckMap.setBasemapVisible(state.basemap !== "off");
    if (isPanelStale && !this.#areas.isDrawing()) this.#outlineSelection(state);
    if (isViewStale) this.#loadView();
    if (isLayerStale) await this.#loadLayer(layerUrl, state.unit);
    if (isPanelStale) await this.#loadPanel();
  }

  async #loadLayer(url, unit) {
    try {
      await this.#measureLayer.load(url, unit, this.#areas);
    } catch (error) {
      this.#renderedLayerUrl = null;
      this.#offerRetry(error);
    }
  }

  async #loadPanel() {
    try {
      await this.#panel.load();
    } catch (error) {
      if (error.name === "AbortError") return;
      this.#renderedPanelUrl = null;
      this.#offerRetry(error);
    }
  }

  /** A view that cannot be loaded is removed from the URL, so that selecting it again repeats the request. */
  async #loadView() {
    try {
      await this.#viewDialog.load();
    } catch (error) {
      if (error.name === "AbortError") return;
      setState({ view: "" }, { replace: true });
      this.#renderedViewId = "";
      showError(error);
    }
  }

  #offerRetry(error) {
    showError(error);
    getElement("retry").hidden = false;
  }

  #buildLayerUrl({ layer, unit, kind }) {
    const endpoint = ENDPOINT_BY_UNIT[unit] ?? "cells";
    const bbox = unit === "views" ? this.#deckMap.getBbox() : "";
    const { area_file } = getPlaceParameters();
    const compact = unit !== "views";
    return getApiUrl(`${endpoint}/?${buildQuery({ layer, bbox, area_file, compact, kind: kind ? "" : MAIN_KIND })}`);
  }

  /** Outline the areas of the files that are switched on. */
  #outlineAreas() {
    const files = new Set(this.#areas.boundaries.map(({ properties }) => properties.layer));
    const shownFiles = new Set([...files].filter((file) => isOverlayShown(`areas:${file}`)));
    const boundaries = this.#areas.boundaries.filter(({ properties }) => shownFiles.has(properties.layer));
    this.#drawIfChanged("boundaries", boundaries);
  }

  #outlineSelection({ hex_id, area_id, segment }) {
    const [drawnCell] = this.#deckMap.getLayerData("chosen-cell");
    const cell = drawnCell?.hex_id === hex_id ? drawnCell : { hex_id };
    const areas = this.#areas.boundaries.filter(({ properties }) => String(properties.area_id) === area_id);
    this.#drawIfChanged("chosen-cell", hex_id ? [cell] : []);
    this.#drawIfChanged("chosen-side", selectSide(this.#deckMap.getLayerData("sides"), segment));
    this.#drawIfChanged("chosen-shape", areas);
  }

  /** Setting any layer draws all of them again, which would delay the frame that shows a new filter. */
  #drawIfChanged(layerId, rows) {
    const drawnRows = this.#deckMap.getLayerData(layerId);
    if (rows.length !== drawnRows.length || rows.some((row, index) => row !== drawnRows[index])) {
      this.#deckMap.setLayerData({ [layerId]: rows });
    }
  }
}
