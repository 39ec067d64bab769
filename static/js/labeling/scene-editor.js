// The editor of a whole view: each person's box, group and pose. templates/annotation/editor.html has its elements.
import { setNotice } from "../lib/dom.js";
import { buildBox, clamp, formatSquareViewBox, getCorners, shiftBox, splitBox } from "./boxes.js";
import { createBoxOutline, createImage, createSvgElement, getViewBounds } from "./svg.js";

const POSE_BY_KEY = new Map([["1", "moving"], ["2", "stationary"], ["3", "seated"], ["u", "unclear"]]);
const OFFSET_BY_KEY = new Map([["arrowright", 1], ["arrowleft", -1]]);
const DELETE_KEYS = ["x", "delete", "backspace"];
const GROUP_COLORS = ["#ffb000", "#56b4e9", "#ff7eb6", "#2ee6a8", "#fe6100", "#c3a6ff"];
const UNGROUPED_COLOR = "#fff";
// A drag that is shorter than this, in pixels of the screen, is a click.
const MIN_DRAG_DISTANCE = 5;
// In pixels of the view.
const MIN_BOX_SIDE = 4;
const MAX_ZOOM = 8;
const MAGNIFIER_SCALE = 1.8;
// The part of the view's height that the magnifier shows around the pointer.
const POINTER_WINDOW_SHARE = 0.15;

/** Return an unused group id. Ids are "g1", "g2" and so on, and "" for a person who is alone. */
function generateGroupId(people) {
  const groupNumbers = people.map(({ group }) => Number(group.slice(1)) || 0);
  return `g${Math.max(0, ...groupNumbers) + 1}`;
}

/**
 * The `LabelingTask` for whole views.
 *
 * A pose key never changes who is selected, so a group key that follows applies to the same people. A second pose
 * key goes to the next person without a pose, who is highlighted and enlarged as the target.
 */
export class SceneEditor {
  #host;
  #root;
  #svg;
  // Null until the first render of an item, which selects its first person without a pose.
  #selectedIndices = null;
  #hasPosedSelection = false;
  // Stands in for the Shift key on a touch screen.
  #isExtendingSelection = false;
  #zoom = 1;

  /**
   * @param {Element} root Contains the editor's elements.
   * @param {{item: object, saveAnswers: (answers: object, state?: string) => void}} host Owns the item, and renders
   *   the editor after each change. `state` is "done" when the user finishes.
   */
  constructor(root, host) {
    this.#root = root;
    this.#host = host;
    this.#svg = root.querySelector("#whole");
    this.#svg.onpointerdown = (event) => this.#startDrag(event);
    // Moves inside the view bubble to its parent, whose handler a drag does not replace.
    this.#svg.parentElement.onpointermove = (event) => this.#magnifyAtPointer(event);
    this.#svg.onpointerleave = () => {
      if (!this.#host.item || !this.#selectedIndices) return;
      this.#showMagnifier(this.#getPeople()[this.#getTargetIndices().at(-1)]);
    };
  }

  /** Draw the host's item. */
  render(isNewItem) {
    if (isNewItem) this.#setZoom(1);
    const { item } = this.#host;
    const people = this.#getPeople();
    this.#selectedIndices ??= this.#findUnposed(people, 0);
    const targetIndices = this.#getTargetIndices();
    const fontSize = Math.max(item.width / 80, item.height / 40) / this.#zoom;
    this.#svg.setAttribute("viewBox", `0 0 ${item.width} ${item.height}`);
    this.#svg.setAttribute("font-size", fontSize);
    this.#svg.replaceChildren(
      createImage(item.image, getViewBounds(item)),
      ...this.#createAnnotations(people, targetIndices),
      ...this.#createHandles(people, fontSize / 4),
    );
    this.#showMagnifier(people[targetIndices.at(-1)]);
    this.#root.querySelector(".guide").dataset.step = this.isComplete({ people }) ? "complete" : "pose";
    this.#root.querySelector("[data-key=m]").ariaPressed = this.#isExtendingSelection;
    this.showHint("");
  }

  /** Run the command for `key`, and return whether there is one. */
  handleKey(key, isShiftDown) {
    if (POSE_BY_KEY.has(key)) this.#setPose(POSE_BY_KEY.get(key));
    else if (key === "g") this.#groupSelected();
    else if (key === "a") this.#updatePeople(this.#selectedIndices, { group: "" });
    else if (key === "d") this.#splitTarget();
    else if (key === "m") this.#toggleExtendingSelection();
    else if (DELETE_KEYS.includes(key)) this.#deleteTargets();
    else if (OFFSET_BY_KEY.has(key)) this.#selectAdjacent(OFFSET_BY_KEY.get(key), isShiftDown);
    else if (key === "enter") this.#finishView();
    else return false;
    return true;
  }

  /** Multiply the zoom by `factor`. */
  zoomBy(factor) {
    this.#setZoom(this.#zoom * factor);
    this.render(false);
  }

  /** Let the next render select the first person without a pose. */
  resetSelection() {
    this.select(null);
    this.#isExtendingSelection = false;
  }

  /** Return whether everyone in the answers has a pose. */
  isComplete({ people }) {
    return Boolean(people?.every(({ pose }) => pose));
  }

  /** Set the selection, without rendering. */
  select(indices) {
    this.#selectedIndices = indices;
    this.#hasPosedSelection = false;
  }

  /** Show `text` beside the view until the next render. */
  showHint(text) {
    const hint = this.#root.querySelector("#hint");
    setNotice(hint, text);
    if (text) hint.scrollIntoView({ block: "nearest" });
  }

  /** Return the labeled people, which start as the item's boxes. One without a `pose` has not been reviewed. */
  #getPeople() {
    const { answers, boxes } = this.#host.item;
    return answers.people ?? boxes.map((box) => ({ box, group: "" }));
  }

  /** Return a list of the first index without a pose from `startIndex` on, wrapping around. It may be empty. */
  #findUnposed(people, startIndex) {
    const indices = [...people.keys()].filter((index) => !people[index].pose);
    return [indices.find((index) => index >= startIndex) ?? indices[0]].filter((index) => index !== undefined);
  }

  /** Return whom the next pose key, strike or split applies to. */
  #getTargetIndices() {
    if (this.#selectedIndices.length && !this.#hasPosedSelection) return this.#selectedIndices;
    const unposedIndices = this.#findUnposed(this.#getPeople(), this.#selectedIndices.at(-1) ?? 0);
    return unposedIndices.length ? unposedIndices : this.#selectedIndices;
  }

  #createAnnotations(people, targetIndices) {
    const groupIds = [...new Set(people.map(({ group }) => group).filter(Boolean))];
    return people.flatMap(({ box, group, pose }, index) => {
      const color = group ? GROUP_COLORS[groupIds.indexOf(group) % GROUP_COLORS.length] : UNGROUPED_COLOR;
      const outline = createBoxOutline(box, { "data-index": index, "style": `stroke:${color}` });
      outline.classList.toggle("selected", this.#selectedIndices.includes(index));
      outline.classList.toggle("target", targetIndices.includes(index));
      const poseKey = [...POSE_BY_KEY].find(([, name]) => name === pose)?.[0].toUpperCase();
      const caption = createSvgElement("text", { x: (box[0] + box[2]) / 2, y: box[1], dy: "-0.3em" }, poseKey ?? "?");
      if (targetIndices.includes(index)) {
        caption.classList.add("target");
        if (!pose) caption.textContent = "▼";
      }
      return [outline, caption];
    });
  }

  #createHandles(people, radius) {
    if (this.#selectedIndices.length !== 1) return [];
    return getCorners(people[this.#selectedIndices[0]].box).map(({ x, y }, cornerIndex) =>
      createSvgElement("circle", { "cx": x, "cy": y, "r": radius, "data-corner": cornerIndex }));
  }

  #showMagnifier(person) {
    const { item } = this.#host;
    const magnifier = this.#root.querySelector(".magnifier");
    magnifier.replaceChildren(createImage(item.image, getViewBounds(item)));
    if (!person) {
      magnifier.setAttribute("viewBox", `0 0 ${item.width} ${item.height}`);
      return;
    }
    magnifier.setAttribute("viewBox", formatSquareViewBox(person.box, MAGNIFIER_SCALE));
    magnifier.append(createBoxOutline(person.box));
  }

  /** Once everyone has a pose, enlarge what is under the pointer, to help find those who were missed. */
  #magnifyAtPointer(event) {
    const { item } = this.#host;
    if (!item || !this.isComplete({ people: this.#getPeople() })) return;
    const { x, y } = this.#getViewPoint(event);
    const side = item.height * POINTER_WINDOW_SHARE;
    this.#root.querySelector(".magnifier").setAttribute("viewBox", `${x - side / 2} ${y - side / 2} ${side} ${side}`);
  }

  #selectAdjacent(offset, isShiftDown) {
    const personCount = this.#getPeople().length;
    if (!personCount) return;
    const lastIndex = this.#selectedIndices.at(-1) ?? (offset > 0 ? -1 : 0);
    const index = (lastIndex + offset + personCount) % personCount;
    const keptIndices = isShiftDown ? this.#selectedIndices.filter((other) => other !== index) : [];
    this.select([...keptIndices, index]);
    this.render(false);
  }

  /** Select the person at `index`, or nobody if it is undefined. With `isExtending`, toggle them. */
  #selectClicked(index, isExtending) {
    const keptIndices = isExtending ? this.#selectedIndices : [];
    if (index === undefined) this.select(keptIndices);
    else if (keptIndices.includes(index)) this.select(keptIndices.filter((other) => other !== index));
    else this.select([...keptIndices, index]);
    this.render(false);
  }

  #toggleExtendingSelection() {
    this.#isExtendingSelection = !this.#isExtendingSelection;
    this.render(false);
  }

  #updatePeople(indices, changes) {
    if (!indices.length) {
      this.showHint("Click a box first.");
      return;
    }
    const people = this.#getPeople().map((person, index) =>
      indices.includes(index) ? { ...person, ...changes } : person);
    this.#host.saveAnswers({ people });
  }

  #setPose(pose) {
    this.#selectedIndices = this.#getTargetIndices();
    this.#hasPosedSelection = true;
    this.#updatePeople(this.#selectedIndices, { pose });
  }

  #groupSelected() {
    if (this.#selectedIndices.length < 2) {
      this.showHint("Choose two or more people first: hold Shift, and click them or use the arrows.");
      return;
    }
    this.#isExtendingSelection = false;
    this.#updatePeople(this.#selectedIndices, { group: generateGroupId(this.#getPeople()) });
  }

  #deleteTargets() {
    const targetIndices = this.#getTargetIndices();
    if (!targetIndices.length) {
      this.showHint("Click a box first.");
      return;
    }
    const people = this.#getPeople().filter((person, index) => !targetIndices.includes(index));
    this.select(this.#findUnposed(people, Math.min(...targetIndices)));
    this.#host.saveAnswers({ people });
  }

  /** Replace one box by its two halves. The right half is a new person, with the same pose and group. */
  #splitTarget() {
    const targetIndices = this.#getTargetIndices();
    if (targetIndices.length !== 1) {
      this.showHint("Click one box first.");
      return;
    }
    const [index] = targetIndices;
    const people = this.#getPeople();
    const { group, pose } = people[index];
    const [leftBox, rightBox] = splitBox(people[index].box);
    this.select([index, index + 1]);
    const halves = [{ ...people[index], box: leftBox }, { box: rightBox, group, pose }];
    this.#host.saveAnswers({ people: people.toSpliced(index, 1, ...halves) });
  }

  #addPerson(box) {
    const people = this.#getPeople();
    this.select([people.length]);
    this.#host.saveAnswers({ people: [...people, { box, group: "" }] });
  }

  #finishView() {
    const answers = { people: this.#getPeople() };
    if (this.isComplete(answers)) this.#host.saveAnswers(answers, "done");
    else this.showHint("Say what each person does first, or strike their box.");
  }

  /** Set the zoom, and scroll so that the same point stays at the center. */
  #setZoom(zoom) {
    const scroller = this.#svg.parentElement;
    const centerX = (scroller.scrollLeft + scroller.clientWidth / 2) / this.#zoom;
    const centerY = (scroller.scrollTop + scroller.clientHeight / 2) / this.#zoom;
    this.#zoom = clamp(zoom, 1, MAX_ZOOM);
    this.#svg.style.setProperty("--zoom", this.#zoom);
    scroller.scrollTo(
      centerX * this.#zoom - scroller.clientWidth / 2,
      centerY * this.#zoom - scroller.clientHeight / 2,
    );
  }

  /** Convert the position of a pointer event to whole pixels inside the view. */
  #getViewPoint({ clientX, clientY }) {
    const { width, height } = this.#host.item;
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#svg.getScreenCTM().inverse());
    return { x: Math.round(clamp(x, 0, width)), y: Math.round(clamp(y, 0, height)) };
  }

  /**
   * Return what a drag from `downEvent` does: `getBox` gives its box for an end point, and `index` is the person
   * whom it resizes or moves, or undefined if it draws a new one.
   */
  #planDrag(downEvent) {
    const start = this.#getViewPoint(downEvent);
    const { corner, index: pressedIndex } = downEvent.target.dataset;
    const [index] = this.#selectedIndices;
    const box = this.#getPeople()[index]?.box;
    if (corner !== undefined) {
      const fixedCorner = getCorners(box)[(Number(corner) + 2) % 4];
      return { index, getBox: (end) => buildBox(fixedCorner, end) };
    }
    if (this.#selectedIndices.length === 1 && pressedIndex === String(index)) {
      return { index, getBox: (end) => shiftBox(box, start, end) };
    }
    return { index: undefined, getBox: (end) => buildBox(start, end) };
  }

  /** Follow the pointer until it is released: a drag adds, moves or resizes a box, and a click selects one. */
  #startDrag(downEvent) {
    if (downEvent.button !== 0) return;
    const svg = this.#svg;
    const { item } = this.#host;
    const { index, getBox } = this.#planDrag(downEvent);
    const pressedIndex = downEvent.target.dataset.index;
    let draftOutline;
    svg.setPointerCapture(downEvent.pointerId);
    svg.onpointermove = (moveEvent) => {
      draftOutline?.remove();
      draftOutline = createBoxOutline(getBox(this.#getViewPoint(moveEvent)));
      svg.append(draftOutline);
    };
    const endDrag = () => {
      draftOutline?.remove();
      svg.onpointermove = null;
      svg.onpointerup = null;
    };
    svg.onpointercancel = endDrag;
    svg.onpointerup = (upEvent) => {
      endDrag();
      if (this.#host.item !== item) return;
      const box = getBox(this.#getViewPoint(upEvent));
      const distance = Math.hypot(upEvent.clientX - downEvent.clientX, upEvent.clientY - downEvent.clientY);
      if (distance < MIN_DRAG_DISTANCE || Math.min(box[2] - box[0], box[3] - box[1]) < MIN_BOX_SIDE) {
        const clickedIndex = pressedIndex === undefined ? index : Number(pressedIndex);
        this.#selectClicked(clickedIndex, upEvent.shiftKey || this.#isExtendingSelection);
      } else if (index === undefined) {
        this.#addPerson(box);
      } else {
        this.#updatePeople([index], { box });
      }
    };
  }
}
