// Pointing at and selecting places and views, by mouse and keyboard.
import { getElement } from "../lib/dom.js";
import { flyToPlace, getCellZoom } from "./camera.js";
import { NO_SELECTION, getState } from "./state.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

// Selecting a cell from more than this many zoom levels above its own zoom also flies to it.
const MAX_ZOOM_GAP = 3;

/** Bind the map's pointer events, and the Enter and Escape keys. */
export function bindSelection({ deckMap, areas, measureLayer, renderer }) {
  const { map } = deckMap;

  function selectAt(point) {
    if (areas.isDrawing()) {
      areas.addVertex(map.unproject(point));
      return;
    }
    const { view, hex_id = "", area_id = "", segment = "", overlay, lat, lon } = deckMap.pickRow(point) ?? {};
    if (overlay) {
      hoverAt(point);
      return;
    }
    if (hex_id && map.getZoom() < getCellZoom(getState().resolution) - MAX_ZOOM_GAP) flyToPlace(deckMap, lat, lon);
    hideTooltip();
    renderer.updateState(view ? { view } : { hex_id, area_id, segment });
  }

  function hoverAt(point) {
    const canPick = measureLayer.legend && !areas.isDrawing() && !map.isMoving();
    const row = canPick ? deckMap.pickRow(point) : undefined;
    if (row) {
      getElement("map").dataset.cursor = "pointer";
      showTooltip(row, measureLayer.legend, point);
    } else {
      getElement("map").dataset.cursor = areas.isDrawing() ? "crosshair" : "";
      hideTooltip();
    }
  }

  map.on("click", ({ point }) => selectAt(point));
  map.on("mousemove", ({ point }) => hoverAt(point));
  map.on("mouseout", hideTooltip);
  addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target === map.getCanvas()) {
      selectAt(map.project(map.getCenter()));
    } else if (key === "Escape" && !document.querySelector("dialog[open]")) {
      if (areas.isDrawing()) areas.cancelDrawing();
      else renderer.updateState(NO_SELECTION);
    }
  });
}
