// The map's center and zoom, which the URL stores as `at=lat,lon,zoom`.
import { getSetup } from "../lib/dom.js";
import { getState, setState } from "./state.js";

const ZOOM_PER_RESOLUTION = 1.4;
const STREET_ZOOM = 15.5;
const MAX_FLIGHT_DURATION_MS = 1200;

/** Return the zoom at which a cell of H3 `resolution` is about 40 pixels wide. */
export function getCellZoom(resolution) {
  return ZOOM_PER_RESOLUTION * resolution;
}

/** Center a place, given in degrees, and zoom in if it would be too small to read. */
export function flyToPlace({ map }, lat, lon) {
  const { unit, resolution } = getState();
  const zoom = Math.max(map.getZoom(), unit === "segments" ? STREET_ZOOM : getCellZoom(resolution));
  map.flyTo({ center: [lon, lat], zoom, maxDuration: MAX_FLIGHT_DURATION_MS });
}

/** Move the camera to the position in the URL or, without a valid one, to the study's bounds. */
export function restoreCamera(deckMap) {
  const [lat, lon, zoom] = (getState().at ?? "").split(",").map(parseFloat);
  const { bounds } = getSetup();
  if (Math.abs(lat) <= 90 && Number.isFinite(lon) && Number.isFinite(zoom)) {
    deckMap.map.jumpTo({ center: [lon, lat], zoom });
  } else if (bounds) {
    deckMap.fitBounds(bounds);
  }
}

/** Frame the cells of a study that had no position when the page loaded, unless the camera has moved since. */
export function fitFirstCells(deckMap) {
  const cells = deckMap.getLayerData("cells");
  if (getSetup().bounds || getState().at || !cells.length) return;
  const lons = cells.map(({ lon }) => lon).toSorted((a, b) => a - b);
  const lats = cells.map(({ lat }) => lat).toSorted((a, b) => a - b);
  deckMap.fitBounds([[lons[0], lats[0]], [lons.at(-1), lats.at(-1)]]);
}

/** Write each camera movement to the URL, without adding a history entry. */
export function bindCamera({ map }, renderer) {
  map.on("moveend", () => {
    const { lat, lng } = map.getCenter().wrap();
    setState({ at: `${lat.toFixed(5)},${lng.toFixed(5)},${map.getZoom().toFixed(2)}` }, { replace: true });
    renderer.render();
  });
}
