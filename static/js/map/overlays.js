// The switches of the user's layers, and the points and lines that they show.
import { createElement, getApiUrl, getElement, getSetup } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";
import { getState } from "./state.js";

// A larger layer is off until it is switched on.
const MAX_DEFAULT_FEATURES = 20_000;
const SEPARATOR = "/";
const NO_OVERLAYS = "none";
const OUTLINE_COLOR = [91, 102, 112];
const COLORS = [[0, 114, 178], [0, 158, 115], [204, 121, 167], [29, 35, 41], [86, 180, 233], [240, 228, 66]];

/** Return whether the layer `key`, of `count` features, is switched on. */
export function isOverlayShown(key, count = 0) {
  const { overlays } = getState();
  return overlays ? overlays.split(SEPARATOR).includes(key) : count <= MAX_DEFAULT_FEATURES;
}

/** Return the state changes for the switches as they are set now. */
export function getOverlayChanges() {
  const keys = [...getElement("overlays").querySelectorAll(":checked")].map((input) => input.value);
  return { overlays: keys.join(SEPARATOR) || NO_OVERLAYS };
}

/** Return the layers of streets, lines and points, and then those of the areas in `boundaries`. */
function listLayers(boundaries) {
  let colorIndex = 0;
  const layers = getSetup().featureLayers.map((layer) => ({
    ...layer,
    color: layer.kind === "streets" ? OUTLINE_COLOR : COLORS[colorIndex++ % COLORS.length],
  }));
  for (const name of new Set(boundaries.map(({ properties }) => properties.layer))) {
    layers.push({ key: `areas:${name}`, name, kind: "areas", color: OUTLINE_COLOR });
  }
  return layers;
}

function createSwitch({ key, name, kind, color }) {
  const swatch = createElement("i", { className: `overlay-swatch ${kind}`, style: `color:rgb(${color})` });
  const input = createElement("input", { type: "checkbox", name: "overlay", value: key });
  const link = createElement("a", { href: `layers/features/?${new URLSearchParams({ layer: key })}` }, "List");
  return createElement("li", {}, createElement("label", {}, input, swatch, name), link);
}

/** Draws the layers that are switched on. */
export class Overlays {
  #deckMap;
  #featuresByKey = new Map();
  #listedKeys = null;
  #drawnKeys = "";

  constructor(deckMap) {
    this.#deckMap = deckMap;
  }

  /** Set the switches and the map to the state in the URL. A failed request is thrown, and repeated next time. */
  async render(boundaries) {
    const layers = listLayers(boundaries);
    const list = getElement("overlays");
    const listedKeys = layers.map(({ key }) => key).join(SEPARATOR);
    if (listedKeys !== this.#listedKeys) list.replaceChildren(...layers.map(createSwitch));
    this.#listedKeys = listedKeys;
    const shown = layers.filter(({ key, count }) => isOverlayShown(key, count));
    for (const input of list.querySelectorAll("input")) input.checked = shown.some(({ key }) => key === input.value);

    const drawn = shown.filter(({ kind }) => kind !== "areas");
    const drawnKeys = drawn.map(({ key }) => key).join(SEPARATOR);
    if (drawnKeys === this.#drawnKeys) return;
    this.#drawnKeys = drawnKeys;
    try {
      await Promise.all(drawn.map((layer) => this.#loadFeatures(layer)));
    } catch (error) {
      this.#drawnKeys = null;
      throw error;
    }
    // A switch may have changed during the requests.
    if (drawnKeys !== this.#drawnKeys) return;
    const getFeatures = (kinds) =>
      drawn.filter(({ kind }) => kinds.includes(kind)).flatMap(({ key }) => this.#featuresByKey.get(key));
    this.#deckMap.setLayerData({ centerlines: getFeatures(["streets"]), overlays: getFeatures(["lines", "points"]) });
  }

  async #loadFeatures({ key, name, color }) {
    if (this.#featuresByKey.has(key)) return;
    const { features } = await fetchJson(getApiUrl(`layers/shapes/?${new URLSearchParams({ layer: key })}`));
    for (const { properties } of features) Object.assign(properties, { overlay: name, color });
    this.#featuresByKey.set(key, features);
  }
}
