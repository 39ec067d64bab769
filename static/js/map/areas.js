// Uploading, drawing and deleting a study's areas.
import { clearError, createElement, getApiUrl, getElement, setNotice, showError } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { fetchJson, postJson, sendRequest } from "../lib/http.js";
import { PolygonDrawing } from "../lib/polygon-drawing.js";
import { NO_SELECTION } from "./state.js";

/** Return the size of a GeoJSON MultiPolygon in square degrees, with its holes filled. */
function computeSize({ coordinates }) {
  let size = 0;
  for (const [ring] of coordinates) {
    const strips = ring.slice(1).map(([lon, lat], index) => (lon - ring[index][0]) * (lat + ring[index][1]));
    size += Math.abs(strips.reduce((sum, strip) => sum + strip, 0)) / 2;
  }
  return size;
}

function sortLargestFirst(features) {
  const sizes = new Map(features.map((feature) => [feature, computeSize(feature.geometry)]));
  return features.toSorted((first, second) => sizes.get(second) - sizes.get(first));
}

/** The boundaries of the areas, and the forms that change them. */
export class Areas {
  /** GeoJSON features, each with the properties `area_id` and `layer`, the file that it came from. */
  boundaries = [];
  #deckMap;
  #drawing;
  #renderer;
  #dialog = getElement("areas-dialog");
  #uploadForm = getElement("upload");
  #drawingForm = getElement("drawing");

  constructor(deckMap) {
    this.#deckMap = deckMap;
    this.#drawing = new PolygonDrawing(deckMap);
  }

  /** Bind the upload and drawing forms. */
  bindEvents(renderer) {
    this.#renderer = renderer;
    this.#uploadForm.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#uploadFile();
    });
    getElement("draw").addEventListener("click", () => {
      this.#dialog.close();
      this.#drawing.start();
      this.#drawingForm.hidden = false;
      this.#deckMap.map.getCanvas().focus();
    });
    this.#drawingForm.addEventListener("reset", () => {
      this.#drawing.reset();
      clearError();
      this.#drawingForm.hidden = true;
      this.#drawingForm.elements.save.disabled = true;
    });
    this.#drawingForm.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#saveDrawing().catch(showError);
    });
  }

  /** Fetch the boundaries, and list their files in the dialog. */
  async loadBoundaries() {
    const { features } = await fetchJson(getApiUrl("boundaries/"));
    // The area that is drawn last is the one that a click selects.
    this.boundaries = sortLargestFirst(features);
    const areaCountsByFile = new Map();
    for (const feature of features) {
      const file = feature.properties.layer;
      areaCountsByFile.set(file, (areaCountsByFile.get(file) ?? 0) + 1);
    }
    const items = [...areaCountsByFile].map(([file, areaCount]) => this.#createFileItem(file, areaCount));
    getElement("area-files").replaceChildren(...items);
  }

  /** Return whether the user is drawing an area. */
  isDrawing() {
    return this.#drawing.isActive;
  }

  /** Add a MapLibre `LngLat` to the area that is being drawn. */
  addVertex(lngLat) {
    this.#drawing.addVertex(lngLat);
    this.#drawingForm.elements.save.disabled = !this.#drawing.getPolygon();
  }

  /** Discard the area that is being drawn. */
  cancelDrawing() {
    this.#drawingForm.reset();
  }

  /** Delete the area `areaId`, if the user confirms. */
  deleteArea(areaId) {
    return this.#confirmAndDelete(getApiUrl(`areas/${areaId}/`));
  }

  #createFileItem(file, areaCount) {
    const onclick = () => this.#confirmAndDelete(getApiUrl(`areas/?${new URLSearchParams({ file })}`));
    const button = createElement("button", { onclick }, "Remove");
    return createElement("li", {}, `${file}: ${formatCount(areaCount, "area")}`, button);
  }

  async #confirmAndDelete(url) {
    if (!confirm("Remove it from this study?")) return;
    try {
      await sendRequest(url, { method: "DELETE" }).catch((error) => {
        // Another tab has already deleted it.
        if (error.status !== 404) throw error;
      });
      await this.loadBoundaries();
    } catch (error) {
      this.#dialog.close();
      showError(error);
      return;
    }
    this.#renderer.invalidate();
    this.#renderer.updateState(this.boundaries.length ? { area_id: "", area_file: "" } : { area_id: "", unit: "" });
  }

  async #uploadFile() {
    const form = this.#uploadForm;
    const notice = form.querySelector(".problem");
    setNotice(notice, "");
    try {
      const response = await sendRequest(getApiUrl("areas/"), { method: "POST", body: new FormData(form) });
      await this.#showCreatedAreas(response);
      form.reset();
      this.#dialog.close();
    } catch (error) {
      setNotice(notice, error.message);
    }
  }

  async #saveDrawing() {
    const geometry = this.#drawing.getPolygon();
    // An undefined name is omitted from the JSON, so the server generates one.
    const name = this.#drawingForm.elements.name.value.trim() || undefined;
    const saveButton = this.#drawingForm.elements.save;
    saveButton.disabled = true;
    let response;
    try {
      response = await postJson(getApiUrl("areas/"), { geometry, name });
    } finally {
      saveButton.disabled = !this.#drawing.getPolygon();
    }
    // The shape is discarded only once it is stored, so that a failed request can be repeated.
    this.#drawingForm.reset();
    await this.#showCreatedAreas(response);
  }

  /** Switch the map to areas, and select the new area if `response` holds exactly one. */
  async #showCreatedAreas(response) {
    const { areas } = await response.json();
    await this.loadBoundaries();
    this.#renderer.invalidate();
    const areaId = areas.length === 1 ? areas[0].area_id : "";
    this.#renderer.updateState({ ...NO_SELECTION, unit: "areas", area_file: "", area_id: areaId });
  }
}
