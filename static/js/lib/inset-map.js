// A small map inside a form. It loads pydeck's bundle only when it is first shown.
import { loadDeckMap } from "./deck-map.js";
import { createElement, getElement } from "./dom.js";

const FIT_OPTIONS = { padding: 40, maxZoom: 17, animate: false };
const POINT_COLOR = [194, 65, 12];
const CONTEXT_POINT_COLOR = [150, 158, 164];

let insetMapPromise;

async function createInsetMap() {
  await new Promise((resolve, reject) => {
    const onerror = () => {
      insetMapPromise = undefined;
      reject(new Error("The map could not be loaded. Is Sidewalk still running?"));
    };
    const src = getElement("stage").dataset.deckScript;
    document.head.append(createElement("script", { src, onload: resolve, onerror }));
  });
  const deckMap = await loadDeckMap();
  const checkbox = getElement("show-streets");
  checkbox.addEventListener("change", () => deckMap.setBasemapVisible(checkbox.checked));
  deckMap.setBasemapVisible(checkbox.checked);
  return deckMap;
}

/** Return the DeckMap of dashboard/inset_map.html, which must be visible. */
export function loadInsetMap() {
  insetMapPromise ??= createInsetMap();
  return insetMapPromise;
}

/** Draw a dot at each `[lon, lat]` of `points`, over gray ones at `contextPoints` and a path for each of `lines`. */
export function drawPoints(deckMap, points, { lines = [], contextPoints = [] }) {
  const buildDots = (positions, color) => positions.map(([lon, lat]) => ({ lon, lat, color, thin: false }));
  return deckMap.setLayerData({
    dots: [...buildDots(contextPoints, CONTEXT_POINT_COLOR), ...buildDots(points, POINT_COLOR)],
    boundaries: lines.map((coordinates) => ({ type: "Feature", geometry: { type: "LineString", coordinates } })),
  });
}

/** Fit the map to `points`, each `[lon, lat]`. Does nothing if there are none. */
export function fitPoints(deckMap, points) {
  if (!points.length) return;
  const getCorner = (select) => [0, 1].map((axis) => select(...points.map((point) => point[axis])));
  deckMap.map.resize();
  deckMap.map.fitBounds([getCorner(Math.min), getCorner(Math.max)], FIT_OPTIONS);
}
