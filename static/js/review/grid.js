// The grid of people to review, with its focus and its selection.
import { clamp } from "../labeling/boxes.js";
import { formatCode } from "../labeling/keys.js";
import { createBoxOutline, createImage, createSvgElement } from "../labeling/svg.js";
import { createElement, getElement, getSetup } from "../lib/dom.js";

// Cutting a crop from the original photo is slow, so it waits until the focus rests.
const ORIGINAL_CROP_DELAY_MS = 300;
const MAX_SHOWN_PERCENT = 99;

function createCrop({ box, crop, window: bounds }) {
  const viewBox = `${bounds[0]} ${bounds[1]} ${bounds[2] - bounds[0]} ${bounds[3] - bounds[1]}`;
  return createSvgElement("svg", { class: "marked", viewBox }, createImage(crop, bounds), createBoxOutline(box));
}

function describePerson({ code, certainty, rides }) {
  const { name, multiple } = getSetup().dimension;
  if (multiple) return formatCode(code.replaceAll("|", ", "));
  if (rides && name === "posture") return `rider: ${rides}`;
  return certainty === null ? "" : `${Math.min(Math.round(100 * certainty), MAX_SHOWN_PERCENT)}% sure`;
}

/** The tiles of `#grid`. A tile whose crop has not loaded is never answered for. */
export class ReviewGrid {
  #list = getElement("grid");
  #peopleByTile = new WeakMap();
  #focusIndex = 0;
  #originalCropTimer;

  constructor() {
    this.#list.addEventListener("click", ({ target, shiftKey }) => {
      const index = this.#tiles.indexOf(target.closest("li"));
      if (index < 0) return;
      if (shiftKey) this.#selectRange(index);
      this.#setFocus(index);
      if (!shiftKey) this.toggleFocused();
    });
  }

  get #tiles() {
    return [...this.#list.children];
  }

  /** Whether no tile is left. */
  get isEmpty() {
    return !this.#tiles.length;
  }

  /** Replace the tiles. */
  showPeople(people) {
    this.#list.replaceChildren(...people.map((person) => this.#createTile(person)));
    this.#setFocus(0);
  }

  /** Return the people whom a key answers for: those selected, or else the focused one. */
  getTargets() {
    const selectedTiles = this.#tiles.filter((tile) => tile.ariaSelected === "true");
    const tiles = selectedTiles.length ? selectedTiles : this.#tiles.slice(this.#focusIndex, this.#focusIndex + 1);
    return tiles.filter((tile) => "loaded" in tile.dataset).map((tile) => this.#peopleByTile.get(tile));
  }

  /** Remove the tiles of `people`. */
  removePeople(people) {
    const removedTiles = this.#tiles.filter((tile) => people.includes(this.#peopleByTile.get(tile)));
    const firstIndex = this.#tiles.indexOf(removedTiles[0]);
    for (const tile of removedTiles) tile.remove();
    this.#setFocus(firstIndex);
  }

  /** Put `people` back as the first tiles, and select only them. */
  restorePeople(people) {
    for (const tile of this.#tiles) tile.ariaSelected = false;
    this.#list.prepend(...people.map((person) => Object.assign(this.#createTile(person), { ariaSelected: true })));
    this.#setFocus(0);
  }

  /** Move the focus by columns and rows. With `isExtending`, select the tiles on the way. */
  moveFocus(columnOffset, rowOffset, isExtending) {
    if (this.isEmpty) return;
    const columnCount = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const index = clamp(this.#focusIndex + columnOffset + rowOffset * columnCount, 0, this.#tiles.length - 1);
    if (isExtending) this.#selectRange(index);
    this.#setFocus(index);
    this.#tiles[index].scrollIntoView({ block: "nearest" });
  }

  /** Select or deselect the focused tile. */
  toggleFocused() {
    const tile = this.#tiles[this.#focusIndex];
    if (tile) tile.ariaSelected = tile.ariaSelected !== "true";
  }

  /** Select every tile, or none if all are selected. */
  toggleAll() {
    const isSelected = this.#tiles.some((tile) => tile.ariaSelected !== "true");
    for (const tile of this.#tiles) tile.ariaSelected = isSelected;
  }

  #createTile(person) {
    const crop = createCrop(person);
    const caption = createElement("small", {}, describePerson(person));
    const tile = createElement("li", { role: "option", ariaSelected: false }, crop, caption);
    crop.querySelector("image").onload = () => tile.toggleAttribute("data-loaded", true);
    crop.querySelector("image").onerror = () => {
      tile.classList.add("unloaded");
      caption.textContent = "The photo did not load.";
      getElement("retry").hidden = false;
    };
    this.#peopleByTile.set(tile, person);
    return tile;
  }

  #selectRange(index) {
    const tiles = this.#tiles.slice(Math.min(index, this.#focusIndex), Math.max(index, this.#focusIndex) + 1);
    for (const tile of tiles) tile.ariaSelected = true;
  }

  #setFocus(index) {
    const tiles = this.#tiles;
    this.#focusIndex = Math.max(Math.min(index, tiles.length - 1), 0);
    for (const [tileIndex, tile] of tiles.entries()) tile.classList.toggle("focused", tileIndex === this.#focusIndex);
    this.#showEnlarged(this.#peopleByTile.get(tiles[this.#focusIndex]));
  }

  #showEnlarged(person) {
    clearTimeout(this.#originalCropTimer);
    getElement("enlarged").replaceChildren();
    if (!person) return;
    const crop = createCrop(person);
    const href = `${getSetup().map}?view=${person.view}`;
    const link = createElement("a", { href, target: "_blank" }, "Open the view");
    const credit = createElement("small", { className: "credit" }, person.credit && `Photo: ${person.credit}`);
    getElement("enlarged").append(crop, createElement("p", {}, link, credit));
    this.#originalCropTimer = setTimeout(() => {
      const image = createImage(`${person.crop}&original=true`, person.window);
      image.onerror = () => image.remove();
      crop.lastChild.before(image);
    }, ORIGINAL_CROP_DELAY_MS);
  }
}
