// Labeling one person, with one key press for each dimension of the codebook.
import { createElement, getElement, getSetup } from "../lib/dom.js";
import { createKeyButton, formatCode } from "./keys.js";
import { LabelingSession } from "./session.js";
import { createBoxOutline, createImage, getViewBounds } from "./svg.js";

const MIN_ZOOM = 0.3;
const MAX_ZOOM = 6;

function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Make `svg` show `bounds`, magnified by `zoom` around the center of `personBox`. */
function setViewBox(svg, bounds, personBox, zoom) {
  const [left, top, right, bottom] = bounds;
  const centerX = (personBox[0] + personBox[2]) / 2;
  const centerY = (personBox[1] + personBox[3]) / 2;
  const x = centerX + (left - centerX) / zoom;
  const y = centerY + (top - centerY) / zoom;
  svg.setAttribute("viewBox", `${x} ${y} ${(right - left) / zoom} ${(bottom - top) / zoom}`);
}

function createOptionButton(key, text, description = "", isPressed = false) {
  const button = createKeyButton(key, text, createElement("small", {}, description));
  return Object.assign(button, { ariaPressed: isPressed, title: description });
}

/** The `LabelingTask` for crops. */
class CropTask {
  #session;
  #dimensions = getSetup().dimensions;
  #revisitedDimension = null;
  // By item: the values toggled in the dimension that takes several. They outlast an undo of that answer.
  #selectedValuesByItem = new WeakMap();
  #zoom = 1;

  constructor(session) {
    this.#session = session;
  }

  render(isNewItem) {
    if (isNewItem) this.#showImages();
    const currentDimension = this.#getCurrentDimension();
    const steps = this.#dimensions.map((dimension) => this.#createStep(dimension, dimension === currentDimension));
    getElement("steps").replaceChildren(...steps);
    this.#showQuestion(currentDimension);
  }

  handleKey(key) {
    const { values, multiple } = this.#getCurrentDimension();
    const value = values.find(([valueKey]) => valueKey === key)?.[1];
    if (key === "u") this.#saveAnswer("unclear");
    else if (multiple && key === "enter") this.#saveAnswer([...this.#selectedValues].join("|"));
    else if (!value) return false;
    else if (multiple) this.#toggleValue(value);
    else this.#saveAnswer(value);
    return true;
  }

  zoomBy(factor) {
    this.#setZoom(this.#zoom * factor);
  }

  resetSelection() {
    this.#revisitedDimension = null;
  }

  isComplete(answers) {
    if ("validity" in answers && !getSetup().counted.includes(answers.validity)) return true;
    return this.#dimensions.every(({ name }) => name in answers);
  }

  /** The toggled values of the current item, which start as its saved answer. */
  get #selectedValues() {
    const { item } = this.#session;
    if (!this.#selectedValuesByItem.has(item)) {
      const answer = item.answers[this.#dimensions.find(({ multiple }) => multiple).name] ?? "";
      const values = answer.split("|").filter((value) => value && value !== "unclear");
      this.#selectedValuesByItem.set(item, new Set(values));
    }
    return this.#selectedValuesByItem.get(item);
  }

  #getCurrentDimension() {
    const { answers } = this.#session.item;
    const firstUnanswered = this.#dimensions.find(({ name }) => !(name in answers));
    return this.#revisitedDimension ?? firstUnanswered ?? this.#dimensions[0];
  }

  #showImages() {
    const { item } = this.#session;
    const viewBounds = getViewBounds(item);
    getElement("crop").replaceChildren(
      createImage(item.image, viewBounds),
      createImage(item.crop, item.window),
      createBoxOutline(item.box),
    );
    getElement("whole").replaceChildren(createImage(item.image, viewBounds), createBoxOutline(item.box));
    this.#setZoom(1);
  }

  #setZoom(zoom) {
    const { item } = this.#session;
    this.#zoom = Math.min(Math.max(zoom, MIN_ZOOM), MAX_ZOOM);
    setViewBox(getElement("crop"), item.window, item.box, this.#zoom);
    setViewBox(getElement("whole"), getViewBounds(item), item.box, Math.max(this.#zoom, 1) ** 2);
  }

  /** Return a button that shows the answer for `dimension`, and returns to its question. */
  #createStep(dimension, isCurrent) {
    const answer = this.#session.item.answers[dimension.name];
    const button = createElement("button", { ariaCurrent: isCurrent ? "step" : null }, formatCode(dimension.name));
    if (answer !== undefined) {
      button.className = "answered";
      button.textContent += `: ${formatCode(answer) || "none"}`;
    }
    button.addEventListener("click", () => {
      this.#revisitedDimension = dimension;
      this.render(false);
    });
    return createElement("li", {}, button);
  }

  #showQuestion({ name, values, multiple }) {
    const buttons = values.map(([key, value, description]) =>
      createOptionButton(key, formatCode(value), description, multiple && this.#selectedValues.has(value)));
    buttons.push(createOptionButton("u", "unclear", "it cannot be seen"));
    if (multiple) buttons.push(createOptionButton("enter", this.#selectedValues.size ? "done" : "none"));
    getElement("question").classList.toggle("compact", multiple);
    getElement("question").replaceChildren(createElement("h2", {}, capitalize(formatCode(name))), ...buttons);
  }

  #toggleValue(value) {
    if (this.#selectedValues.has(value)) this.#selectedValues.delete(value);
    else this.#selectedValues.add(value);
    this.render(false);
  }

  #saveAnswer(value) {
    const { name } = this.#getCurrentDimension();
    this.resetSelection();
    if (name === "validity" && !getSetup().counted.includes(value)) {
      // The other dimensions do not apply to a box that is not counted as a person.
      this.#session.saveAnswers({ validity: value }, "done");
      return;
    }
    const answers = { ...this.#session.item.answers, [name]: value };
    this.#session.saveAnswers(answers, this.isComplete(answers) ? "done" : "open");
  }
}

/** Start the page that labels crops. */
export function startCropLabeling() {
  const session = new LabelingSession();
  return session.start(new CropTask(session));
}
