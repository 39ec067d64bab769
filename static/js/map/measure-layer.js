// Fetches one measure for places or single views, and draws it with its legend and totals.
import { getElement, setNotice } from "../lib/dom.js";
import { LatestRequest, fetchJson } from "../lib/http.js";
import { getCellZoom } from "./camera.js";
import { showTimeFilters } from "./filter-controls.js";
import { showLegend } from "./legend.js";
import { NO_DATA, NO_VALUE, isSmallSample } from "./shades.js";
import { getState } from "./state.js";
import { Streets, buildStreetLayers } from "./streets.js";
import { showSwitches } from "./switches.js";
import { showTotals } from "./totals.js";

// Colors are [red, green, blue, alpha], each from 0 to 255.
const BLANK_COLORS = { [NO_VALUE]: [255, 255, 255, 70], [NO_DATA]: [139, 146, 152, 190] };
const BLANK_SIDE_COLOR = [170, 176, 181];
const CLASS_ALPHA = 215;
const NO_DATA_AREA_ALPHA = 45;
const SMALL_SAMPLE_AREA_ALPHA = 80;
const METERS_PER_DEGREE = 111195;
const VIEW_OFFSET_METERS = 6;
// Degrees clockwise from north, for the left and right views of a panorama that has no heading.
const DEFAULT_HEADING_BY_SIDE = [270, 90];
// Cells are also drawn as dots from this many zoom levels above their own zoom.
const DOT_ZOOM_GAP = 3.7;
const LAYER_IDS = ["cells", "dots", "thin", "areas", "points", "sides", "side-edges"];
const EMPTY_LAYERS = Object.fromEntries(LAYER_IDS.map((id) => [id, []]));

function parseHexColor(color) {
  return [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
}

/** Set each row's `color` and `fill`. A small sample is filled blank, and shows its color in a smaller cell. */
function assignColors(rows, legend) {
  const palette = legend.classes.map(({ color }) => [...parseHexColor(color), CLASS_ALPHA]);
  for (const row of rows) {
    row.color = palette[row.shade] ?? BLANK_COLORS[row.shade];
    row.fill = isSmallSample(row) ? BLANK_COLORS[NO_VALUE] : row.color;
  }
}

function getAreaAlpha(row) {
  if (row.shade === NO_DATA) return NO_DATA_AREA_ALPHA;
  return row.thin ? SMALL_SAMPLE_AREA_ALPHA : row.color[3];
}

function buildAreaFeatures(rows, boundaries) {
  const rowsByAreaId = new Map(rows.map((row) => [row.area_id, row]));
  return boundaries
    .filter((feature) => rowsByAreaId.has(feature.properties.area_id))
    .map((feature) => {
      const row = rowsByAreaId.get(feature.properties.area_id);
      return { ...feature, properties: { ...row, fill: [...row.color.slice(0, 3), getAreaAlpha(row)] } };
    });
}

/** Return `[lon, lat]`, offset along the view's heading so that both sides of a panorama are visible. */
function getViewPosition({ lat, lon, heading, side }) {
  const bearing = ((heading ?? DEFAULT_HEADING_BY_SIDE[side] ?? 0) * Math.PI) / 180;
  const offsetDegrees = VIEW_OFFSET_METERS / METERS_PER_DEGREE;
  return [
    lon + (offsetDegrees * Math.sin(bearing)) / Math.cos((lat * Math.PI) / 180),
    lat + offsetDegrees * Math.cos(bearing),
  ];
}

/** The colored layer of the map. */
export class MeasureLayer {
  /** The legend of the last response, or null before the first. */
  legend = null;
  #deckMap;
  #streets = new Streets();
  #sideRows = [];
  #latestRequest = new LatestRequest();

  constructor(deckMap) {
    this.#deckMap = deckMap;
    deckMap.map.on("zoomend", () => {
      const dots = this.#selectDots(deckMap.getLayerData("cells"));
      if (dots.length !== deckMap.getLayerData("dots").length) deckMap.setLayerData({ dots });
      if (deckMap.getLayerData("sides").length) deckMap.setLayerData(this.#buildStreetLayers());
    });
  }

  /** Fetch `url` and draw its rows as `unit`, such as "cells" or "views". A failure clears the map, and is thrown. */
  async load(url, unit, areas) {
    const stage = getElement("stage");
    stage.ariaBusy = "true";
    try {
      const options = this.#latestRequest.restart();
      const response = await fetchJson(url, options);
      const { cells, areas: areaRows, points, legend, totals, unmatched_views } = response;
      const rows = cells ?? areaRows ?? points ?? (await this.#streets.buildRows(response));
      // A later request may have started while the streets were loading.
      options.signal.throwIfAborted();
      this.legend = legend;
      showLegend(legend, rows);
      getElement("legend").dataset.unit = unit;
      showTotals({ ...totals, unmatched_views }, legend, rows.length);
      showSwitches({ totals, legend });
      // The response spells out ranges in the URL, such as mon-fri.
      showTimeFilters(totals.filters);
      assignColors(rows, legend);
      await this.#drawRows(rows, unit, areas.boundaries);
    } catch (error) {
      if (error.name === "AbortError") return;
      // The previous results would be wrong under the new filters.
      this.#deckMap.setLayerData(EMPTY_LAYERS);
      for (const id of ["legend", "totals"]) getElement(id).replaceChildren();
      setNotice(getElement("caution"), "");
      stage.ariaBusy = "false";
      throw error;
    }
    stage.ariaBusy = "false";
  }

  #drawRows(rows, unit, boundaries) {
    const layers = { ...EMPTY_LAYERS };
    if (unit === "cells") {
      layers.cells = rows;
      layers.dots = this.#selectDots(rows);
      layers.thin = rows.filter(isSmallSample);
    } else if (unit === "areas") {
      layers.areas = buildAreaFeatures(rows, boundaries);
    } else if (unit === "segments") {
      for (const row of rows.filter(({ shade }) => shade === NO_VALUE)) row.color = BLANK_SIDE_COLOR;
      this.#sideRows = rows;
      Object.assign(layers, this.#buildStreetLayers());
    } else {
      layers.points = rows.map((row) => ({ ...row, position: getViewPosition(row) }));
    }
    return this.#deckMap.setLayerData(layers);
  }

  #buildStreetLayers() {
    return buildStreetLayers(this.#sideRows, this.#deckMap.map, getState().segment);
  }

  /** Return `cells` if they are too small to see at this zoom, as in a study of several cities, or else none. */
  #selectDots(cells) {
    if (!cells.length) return [];
    // The second hexadecimal digit of an H3 index is its resolution.
    const resolution = parseInt(cells[0].hex_id[1], 16);
    return this.#deckMap.map.getZoom() < getCellZoom(resolution) - DOT_ZOOM_GAP ? cells : [];
  }
}
