// A search box that chooses streets, areas or cells by name. See comparisons/place_field.html.

import { createElement } from "../lib/dom.js";
import { fetchJson, LatestRequest } from "../lib/http.js";

const SEARCH_DELAY_MS = 150;

class PlacePicker {
  #request = new LatestRequest();
  #timer;
  #activeIndex = -1;

  constructor(element) {
    this.options = element.dataset;
    this.input = element.querySelector("[role=combobox]");
    this.list = element.querySelector(".matches");
    this.chosen = element.querySelector(".chosen");
    this.input.addEventListener("click", () => this.search());
    this.input.addEventListener("input", () => this.scheduleSearch());
    this.input.addEventListener("keydown", (event) => this.handleKey(event));
    this.input.addEventListener("blur", () => this.close());
    // Without this, the input would lose the focus and close the list before a click arrives.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    this.chosen.addEventListener("click", (event) => {
      event.target.closest("button")?.remove();
      this.updateState();
    });
    this.updateState();
  }

  get chosenIds() {
    return [...this.chosen.querySelectorAll("input")].map((input) => input.value);
  }

  /** Close the list, whose matches are now out of date, and search once the typing pauses. */
  scheduleSearch() {
    this.close();
    this.updateState();
    this.#timer = setTimeout(() => this.search(), SEARCH_DELAY_MS);
  }

  async search() {
    const url = new URL(this.options.url, location);
    url.searchParams.set("search", this.input.value);
    try {
      const { places } = await fetchJson(url, this.#request.restart());
      const items = places.map((place, index) => this.buildOption(place, index));
      this.open(items.length ? items : [createElement("li", {}, "No street or area has that name.")]);
    } catch (error) {
      if (error.name !== "AbortError") this.open([createElement("li", { role: "alert" }, error.message)]);
    }
  }

  buildOption(place, index) {
    const views = `${place.views.toLocaleString("en")} view${place.views === 1 ? "" : "s"}`;
    const properties = {
      id: `${this.list.id}-${index}`,
      role: "option",
      ariaSelected: String(this.chosenIds.includes(place.id)),
    };
    const detail = createElement("small", { className: "muted" }, `${place.type}, ${views}`);
    const option = createElement("li", properties, place.label, detail);
    option.addEventListener("click", () => {
      this.choose(place);
      option.ariaSelected = "true";
    });
    return option;
  }

  open(items) {
    this.list.replaceChildren(...items);
    this.list.hidden = false;
    this.input.ariaExpanded = "true";
    this.#activeIndex = -1;
  }

  close() {
    clearTimeout(this.#timer);
    this.#request.restart();
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
    this.input.removeAttribute("aria-activedescendant");
  }

  /** Add `place`. If several can be chosen, the list stays open for the street's other blocks. */
  choose(place) {
    if (!("multiple" in this.options)) {
      this.chosen.replaceChildren();
      this.close();
    }
    if (!this.chosenIds.includes(place.id)) {
      const value = createElement("input", { type: "hidden", name: this.options.name, value: place.id });
      this.chosen.append(createElement("button", { type: "button", title: "Remove" }, place.label, value));
    }
    this.input.value = "";
    this.updateState();
  }

  /** Text that was typed but not chosen stops the form, which would otherwise ignore it. */
  updateState() {
    const hint = "multiple" in this.options ? "Add another" : "Choose another";
    this.input.placeholder = this.chosenIds.length ? hint : this.options.placeholder;
    const isPending = this.input.value.trim() && this.input.checkVisibility();
    this.input.setCustomValidity(isPending ? "Choose a place from the list, or clear this box." : "");
  }

  handleKey(event) {
    const options = this.list.hidden ? [] : this.list.querySelectorAll("[role=option]");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") {
      this.close();
    } else if (step && !options.length) {
      this.search();
    } else if (step) {
      event.preventDefault();
      options[this.#activeIndex]?.classList.remove("active");
      this.#activeIndex = Math.max(0, Math.min(this.#activeIndex + step, options.length - 1));
      const option = options[this.#activeIndex];
      option.classList.add("active");
      option.scrollIntoView({ block: "nearest" });
      this.input.setAttribute("aria-activedescendant", option.id);
    } else if (event.key === "Enter" && options.length) {
      event.preventDefault();
      options[Math.max(this.#activeIndex, 0)].click();
    }
  }
}

/** Start every place picker of the page. */
export function bindPlacePickers() {
  for (const element of document.querySelectorAll(".place-picker")) {
    const picker = new PlacePicker(element);
    // Another kind of comparison can hide the picker, which must then not stop the form.
    element.closest("form").addEventListener("change", () => picker.updateState());
  }
}
