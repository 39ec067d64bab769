// A MapLibre map with the deck.gl layers that the server describes with pydeck.
import { getElement, getSetup, isNarrowScreen } from "./dom.js";
import { pollUntil } from "./polling.js";

const LOAD_POLL_INTERVAL_MS = 10;
const PICK_RADIUS_PIXELS = 3;
const MAX_FIT_ZOOM = 15;
const FIT_PADDING_PIXELS = 24;
// These two match css/map.css.
const PANEL_WIDTH_PIXELS = 390;
const SHEET_MARGIN_PIXELS = 12;
const CANVAS_LABEL = "Map. Arrows move it, plus and minus zoom, Enter opens the place at its center.";

let deckMapPromise;

/** Return the widths in pixels that the controls and the panel cover, at the map's left and right. */
function getCoveredWidths() {
  if (isNarrowScreen()) return { left: 0, right: 0 };
  return {
    left: document.querySelector(".controls").offsetWidth + SHEET_MARGIN_PIXELS,
    right: (getElement("panel").offsetWidth || PANEL_WIDTH_PIXELS) + SHEET_MARGIN_PIXELS,
  };
}

function formatBbox(corners) {
  return corners.flat().map((degrees) => degrees.toFixed(5)).join(",");
}

/** The map and its layers. This is the only code that touches the private fields of pydeck's overlay. */
export class DeckMap {
  /** The MapLibre map. */
  map;
  #overlay;
  #layerTemplates;
  #dataByLayerId;
  #renderCallbacks = [];
  #isBasemapVisible = false;

  constructor(overlay) {
    this.map = overlay._map;
    this.#overlay = overlay;
    this.#layerTemplates = overlay._props.layers;
    this.#dataByLayerId = Object.fromEntries(this.#layerTemplates.map((layer) => [layer.id, []]));

    this.map.dragRotate.disable();
    this.map.touchZoomRotate.disableRotation();
    this.map.touchPitch.disable();
    this.map.keyboard.disableRotation();
    this.map.getCanvas().setAttribute("aria-label", CANVAS_LABEL);

    const onAfterRender = () => {
      for (const callback of this.#renderCallbacks.splice(0)) callback();
    };
    // pydeck replaces the overlay's own setProps with one that accepts only layers.
    Object.getPrototypeOf(overlay).setProps.call(overlay, { onAfterRender });
  }

  /** Return the rows of the layer `layerId`. */
  getLayerData(layerId) {
    return this.#dataByLayerId[layerId];
  }

  /** Replace the rows of the layers named in `dataByLayerId`. Resolves once they are rendered. */
  setLayerData(dataByLayerId) {
    Object.assign(this.#dataByLayerId, dataByLayerId);
    const layers = this.#layerTemplates.map((layer) => layer.clone({ data: this.#dataByLayerId[layer.id] }));
    this.#overlay.setProps({ layers });
    return new Promise((resolve) => this.#renderCallbacks.push(resolve));
  }

  /** Outline GeoJSON `geometries`, in place of the previous outline. */
  showOutline(geometries) {
    this.setLayerData({ "chosen-shape": geometries.map((geometry) => ({ type: "Feature", geometry })) });
  }

  /** Return the row that is drawn at a position in pixels from the map's top left, or undefined. */
  pickRow({ x, y }) {
    const object = this.#overlay.pickObject({ x, y, radius: PICK_RADIUS_PIXELS })?.object;
    return object?.properties ?? object;
  }

  /** Return the visible bounds as "west,south,east,north", in degrees. */
  getBbox() {
    return formatBbox(this.map.getBounds().toArray());
  }

  /** Like `getBbox`, but only the part of the map that the controls and the panel leave free. */
  getUncoveredBbox() {
    const { left, right } = getCoveredWidths();
    const { clientWidth, clientHeight } = this.map.getContainer();
    const corners = [[left, clientHeight], [clientWidth - right, 0]];
    return formatBbox(corners.map((point) => this.map.unproject(point).toArray()));
  }

  /** Fit `[[west, south], [east, north]]` into the part of the map that the controls and the panel leave free. */
  fitBounds(bounds) {
    const { left, right } = getCoveredWidths();
    const margin = isNarrowScreen() ? FIT_PADDING_PIXELS : 2 * FIT_PADDING_PIXELS;
    const padding = { top: margin, bottom: margin, left: left + margin, right: right + margin };
    this.map.fitBounds(bounds, { padding, maxZoom: MAX_FIT_ZOOM, animate: false });
  }

  /** Show or hide the street basemap. If its style cannot be fetched, the plain background stays. */
  async setBasemapVisible(isVisible) {
    if (isVisible === this.#isBasemapVisible) return;
    this.#isBasemapVisible = isVisible;
    const style = isVisible ? await fetchBasemapStyle() : getSetup().deck.mapStyle;
    if (style?.layers && isVisible === this.#isBasemapVisible) this.map.setStyle(style);
  }
}

// The basemap is on another host, so it must not get the CSRF token that sendRequest adds.
function fetchBasemapStyle() {
  return fetch(getSetup().basemap).then((response) => response.json()).catch(() => null);
}

async function createDeckMap() {
  const overlay = window.createDeck({ container: getElement("map"), jsonInput: getSetup().deck });
  // createDeck returns only the overlay, which gets its map once the plain style has loaded.
  await pollUntil(() => Boolean(overlay._map), LOAD_POLL_INTERVAL_MS);
  return new DeckMap(overlay);
}

/**
 * Return the page's map, and create it in `#map` on the first call. Requires pydeck's bundle.
 * @returns {Promise<DeckMap>}
 */
export function loadDeckMap() {
  deckMapPromise ??= createDeckMap();
  return deckMapPromise;
}
