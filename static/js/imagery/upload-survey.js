// The options that place an upload's videos and photos, and the map that follows them.
import { getElement, setNotice } from "../lib/dom.js";
import { formatCount } from "../lib/format.js";
import { fetchJson, LatestRequest } from "../lib/http.js";
import { drawPoints, fitPoints, loadInsetMap } from "../lib/inset-map.js";
import { joinMessages } from "./upload-preview.js";

const SECONDS_PER_HOUR = 3600;

/** The fieldset `#survey` of the upload form. */
export class SurveyOptions {
  #form;
  #previewUrl;
  #request = new LatestRequest();
  #hasMovingCamera = false;
  #hasVideo = false;
  #fittedLines = "";

  constructor(form, uploadUrl) {
    this.#form = form;
    this.#previewUrl = `${uploadUrl}survey/`;
    form.addEventListener("input", ({ target }) => {
      if (target.name !== "thin" && target.name) this.#update();
    });
  }

  /** Show the options that apply to the API's `preview` of the upload. */
  show(preview) {
    getElement("survey").hidden = !preview.photos && !preview.videos;
    this.#hasVideo = Boolean(preview.videos);
    this.#hasMovingCamera = Boolean(preview.videos || preview.tracks);
    this.#update();
  }

  /** Return the API's parameters for the chosen table and options. */
  getParameters() {
    const fields = this.#form.elements;
    const parameters = { table: fields.table.value };
    if (getElement("survey").hidden || !(fields.fixed.checked || this.#hasMovingCamera)) return parameters;
    for (const name of fields.fixed.checked ? ["position", "time_step"] : ["spacing"]) {
      if (fields[name].value) parameters[name] = fields[name].value;
    }
    return { ...parameters, clock_shift: Number(fields.hours.value) * SECONDS_PER_HOUR + Number(fields.seconds.value) };
  }

  async #update() {
    const { fixed, position, seconds } = this.#form.elements;
    const isPlacing = !getElement("survey").hidden && (fixed.checked || this.#hasMovingCamera);
    getElement("placement").hidden = !isPlacing;
    getElement("fixed-options").hidden = !fixed.checked;
    getElement("fixed-options").disabled = !fixed.checked;
    getElement("frame-spacing").hidden = fixed.checked || !this.#hasVideo;
    getElement("frame-spacing").disabled = fixed.checked;
    getElement("shift-seconds").textContent = seconds.value;
    const options = this.#request.restart();
    if (!isPlacing) return;
    if (fixed.checked && !position.value) {
      setNotice(getElement("placed"), "Type the camera's position.");
      setNotice(getElement("survey-problems"), "");
      return;
    }
    try {
      const preview = await fetchJson(`${this.#previewUrl}?${new URLSearchParams(this.getParameters())}`, options);
      setNotice(getElement("placed"), `${formatCount(preview.count, "photo")} will be placed as shown.`);
      setNotice(getElement("survey-problems"), joinMessages(preview.problems));
      await this.#draw(preview);
    } catch (error) {
      if (error.name === "AbortError") return;
      setNotice(getElement("placed"), "");
      // An invalid table's error is already shown under its name.
      const isShown = error.message === getElement("verdict").textContent;
      setNotice(getElement("survey-problems"), isShown ? "" : error.message);
    }
  }

  /** The map is fitted only when its tracks change, so that frames are seen to move along them. */
  async #draw({ points, lines }) {
    const deckMap = await loadInsetMap();
    drawPoints(deckMap, points, { lines });
    const extent = lines.length ? lines.flat() : points;
    if (String(extent) !== this.#fittedLines) fitPoints(deckMap, extent);
    this.#fittedLines = String(extent);
  }
}
