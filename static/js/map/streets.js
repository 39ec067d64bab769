// The sides of street segments, drawn beside their centerlines.
import { getApiUrl } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";

// A side's `index` is three times its segment's, plus 0 for the left side, 1 for the right and 2 for both.
const SLOT_COUNT = 3;
const OFFSET_SIGN_BY_SLOT = [1, -1, 0];
const METERS_PER_DEGREE = 111195;
const EQUATOR_METERS = 40075016;
const TILE_PIXELS = 512;
const SIDE_WIDTH_METERS = 11;
const MIN_WIDTH_PIXELS = 1.8;
const MAX_WIDTH_PIXELS = 10;
const SMALL_SAMPLE_WIDTH_SCALE = 0.4;
const MIN_OFFSET_METERS = 8;
// Below this width, an outline would hide the color.
const MIN_OUTLINED_WIDTH_PIXELS = 3;

/** Return `path`, an array of `[lon, lat]`, moved to its left by `meters`. */
function offsetPath(path, meters) {
  const lonScale = Math.cos((path[0][1] * Math.PI) / 180);
  return path.map(([lon, lat], index) => {
    const previous = path[Math.max(index - 1, 0)];
    const next = path[Math.min(index + 1, path.length - 1)];
    const angle = Math.atan2(next[1] - previous[1], (next[0] - previous[0]) * lonScale);
    const degrees = meters / METERS_PER_DEGREE;
    return [lon - (degrees * Math.sin(angle)) / lonScale, lat + degrees * Math.cos(angle)];
  });
}

/** The study's centerlines, which are fetched once. Responses refer to them by index. */
export class Streets {
  #collection = null;

  /** Return a row for each side in the `columns` of a compact response. */
  async buildRows({ columns, streets_key, streets_version }) {
    if (this.#collection?.version !== streets_version) {
      const url = getApiUrl(`layers/shapes/?${new URLSearchParams({ layer: streets_key })}`);
      this.#collection = await fetchJson(url);
    }
    const { version, features } = this.#collection;
    if (version !== streets_version) throw new Error("The streets have just changed.");
    return columns.index.map((sideIndex, row) => {
      const { geometry, properties } = features[Math.floor(sideIndex / SLOT_COUNT)];
      const slot = sideIndex % SLOT_COUNT;
      const side = properties.sides[slot];
      return {
        segment: `${side ?? "both"}:${properties.id}`,
        name: `${properties.label}, ${side ? `${side} side` : "both sides"}`,
        centerlines: geometry.coordinates,
        offsetSign: OFFSET_SIGN_BY_SLOT[slot],
        views: columns.views[row],
        people: columns.people[row],
        value: columns.value[row],
        low: columns.low[row],
        high: columns.high[row],
        basis: columns.basis[row],
        thin: columns.thin[row],
        shade: columns.shade[row],
      };
    });
  }
}

/** Return the data of the layers that draw `rows` at the zoom of `map`, with the side `selectedId` outlined. */
export function buildStreetLayers(rows, map, selectedId) {
  const latitudeScale = Math.cos((map.getCenter().lat * Math.PI) / 180);
  const metersPerPixel = (EQUATOR_METERS * latitudeScale) / (TILE_PIXELS * 2 ** map.getZoom());
  const fullWidth = Math.min(Math.max(SIDE_WIDTH_METERS / metersPerPixel, MIN_WIDTH_PIXELS), MAX_WIDTH_PIXELS);
  const offsetMeters = Math.max(MIN_OFFSET_METERS, 0.6 * fullWidth * metersPerPixel);
  const sides = rows.flatMap((row) =>
    row.centerlines.map((centerline) => ({
      properties: row,
      path: offsetPath(centerline, row.offsetSign * offsetMeters),
      width: row.thin || row.shade < 0 ? fullWidth * SMALL_SAMPLE_WIDTH_SCALE : fullWidth,
      color: row.color,
    })));
  return {
    sides,
    "side-edges": fullWidth < MIN_OUTLINED_WIDTH_PIXELS ? [] : sides,
    "chosen-side": selectSide(sides, selectedId),
  };
}

/** Return the paths, among those of `buildStreetLayers`, of the side `selectedId`. */
export function selectSide(sides, selectedId) {
  return selectedId ? sides.filter(({ properties }) => properties.segment === selectedId) : [];
}
