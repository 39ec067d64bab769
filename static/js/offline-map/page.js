// The exported map, whose data is all in the page. sidewalk_app/exports/offline_map.py embeds this module.
import { loadDeckMap } from "../lib/deck-map.js";
import { getElement, getSetup, setNotice } from "../lib/dom.js";
import { showLegend } from "../map/legend.js";
import { hideTooltip, showTooltip } from "../map/tooltip.js";
import { showPlace, showRankings } from "./panel.js";
import { buildFeatures, buildRows } from "./rows.js";

const PLACE_ZOOM = 14.5;
const DOT_MAX_ZOOM = 8;

function toFeature(geometry) {
  return { type: "Feature", geometry };
}

class OfflineMap {
  #deckMap;
  #layer;
  #rows = [];

  constructor(deckMap) {
    this.#deckMap = deckMap;
  }

  /** Color the places by an element of the setup's `layers`. */
  showLayer(layer) {
    this.#layer = layer;
    this.#rows = buildRows(layer);
    showLegend(layer.legend, this.#rows);
    // The link leads to a page of the site, which this file does not have.
    document.querySelector("#legend .validation")?.removeAttribute("href");
    const { correction, caution } = layer.legend;
    setNotice(getElement("caution"), [correction?.note, caution].filter(Boolean).join(" "));
    return this.#deckMap.setLayerData({ places: buildFeatures(this.#rows), dots: this.#selectDots() });
  }

  /** Outline and describe the place at `index` or, without one, list the top places. */
  selectPlace(index) {
    hideTooltip();
    if (index === undefined) {
      this.#deckMap.showOutline([]);
      showRankings((rankedIndex) => this.#flyToPlace(rankedIndex));
    } else {
      this.#deckMap.showOutline([getSetup().places.geometry[index]]);
      showPlace(index, () => this.selectPlace());
    }
  }

  bindEvents() {
    const { map } = this.#deckMap;
    map.on("click", ({ point }) => this.selectPlace(this.#deckMap.pickRow(point)?.index));
    map.on("mousemove", ({ point }) => {
      const row = this.#deckMap.pickRow(point);
      getElement("map").dataset.cursor = row ? "pointer" : "";
      if (row) showTooltip(row, this.#layer.legend, point);
      else hideTooltip();
    });
    map.on("mouseout", hideTooltip);
    map.on("zoomend", () => this.#deckMap.setLayerData({ dots: this.#selectDots() }));
    map.getCanvas().addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.selectPlace(this.#deckMap.pickRow(map.project(map.getCenter()))?.index);
    });
  }

  #flyToPlace(index) {
    const { map } = this.#deckMap;
    const { lon, lat } = this.#rows[index];
    this.selectPlace(index);
    map.easeTo({ center: [lon, lat], zoom: Math.max(map.getZoom(), PLACE_ZOOM) });
  }

  /** Places are too small to see from far out, as in a study of several cities. */
  #selectDots() {
    return this.#deckMap.map.getZoom() < DOT_MAX_ZOOM ? this.#rows : [];
  }
}

/** Create the map, and show the first layer. */
export async function startOfflineMap() {
  const { layers, bounds, streets, outlines } = getSetup();
  const deckMap = await loadDeckMap();
  const offlineMap = new OfflineMap(deckMap);
  const menu = getElement("controls").elements.layer;
  menu.append(...layers.map(({ legend }) => new Option(legend.title, legend.layer)));
  menu.addEventListener("change", () => offlineMap.showLayer(layers[menu.selectedIndex]));
  offlineMap.selectPlace();
  offlineMap.bindEvents();
  deckMap.fitBounds(bounds);
  deckMap.setLayerData({ streets: streets.map(toFeature), outlines: outlines.map(toFeature) });
  await offlineMap.showLayer(layers[0]);
  getElement("stage").ariaBusy = "false";
}
