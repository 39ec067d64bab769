// The dialog for one view, and the corrections that an analyst makes in it.
import { sendChange } from "../labeling/saving.js";
import { getApiUrl, getElement, setNotice } from "../lib/dom.js";
import { LatestRequest, fetchText } from "../lib/http.js";
import { showPersonCrop } from "./person-crop.js";
import { buildQuery, getState } from "./state.js";
import { ViewFixer } from "./view-fixer.js";

function isChanged(control) {
  if (control.options) return !control.selectedOptions[0].defaultSelected;
  return control.checked !== control.defaultChecked;
}

/** POST the fields of one person that the user changed in `form`. Throws if there are none. */
async function sendCorrection(form) {
  const changedControls = [...form.querySelectorAll("select, input")].filter(isChanged);
  if (!changedControls.length) throw new Error("Change what is wrong first.");
  const formData = new FormData(form);
  const correction = { view: Number(getState().view), person_id: form.dataset.correct, codes: {} };
  for (const { name } of changedControls) {
    if (name === "companions") correction.companions = formData.getAll(name);
    else correction.codes[name] = formData.getAll(name).join("|");
  }
  await sendChange("POST", getApiUrl("corrections/"), correction);
}

/** Shows the view that the URL names. The server renders its HTML. */
export class ViewDialog {
  #dialog = getElement("view-dialog");
  #latestRequest = new LatestRequest();
  #fixer = null;

  /** Open the dialog on the view in the URL, or close it if there is none. */
  async load() {
    const { view } = getState();
    if (!view) {
      this.#dialog.close();
      return;
    }
    const html = await fetchText(`panels/view/?${buildQuery({ view })}`, this.#latestRequest.restart());
    this.#fixer?.close();
    this.#dialog.innerHTML = html;
    // The view may have been closed during the request.
    if (!this.#dialog.open && getState().view) this.#dialog.showModal();
  }

  /** Bind closing, highlighting and the correction forms. */
  bindEvents(renderer) {
    const dialog = this.#dialog;
    dialog.addEventListener("close", () => {
      this.#fixer?.close();
      renderer.updateState({ view: "" });
    });
    dialog.addEventListener("mouseover", ({ target }) => {
      this.#highlightPerson(target.closest("[data-person]")?.dataset.person);
    });
    dialog.addEventListener("click", ({ target }) => {
      // A click on the backdrop has the dialog itself as its target.
      if (target === dialog && !dialog.classList.contains("fixing")) dialog.close();
      const personElement = target.closest("[data-person]");
      if (personElement) this.#selectPerson(personElement.dataset.person);
      if ("fix" in target.dataset) this.#reportFailure(this.#openFixer(renderer));
      if ("undo" in target.dataset) this.#reportFailure(this.#undoBatch(target.dataset.undo, renderer));
      if ("wrong" in target.dataset) target.closest("tr").nextElementSibling.toggleAttribute("hidden");
    });
    dialog.addEventListener("submit", (event) => {
      if (!event.target.dataset.correct) return;
      event.preventDefault();
      this.#submitCorrection(event.target, renderer);
    });
  }

  /** Highlight both the box and the table row of `personId`. */
  #highlightPerson(personId) {
    for (const element of this.#dialog.querySelectorAll("[data-person]")) {
      element.classList.toggle("pointed", element.dataset.person === personId);
    }
  }

  /** Mark the box and the row of `personId`, and show the row beside their enlarged crop. */
  #selectPerson(personId) {
    for (const element of this.#dialog.querySelectorAll("[data-person]")) {
      element.classList.toggle("selected", element.dataset.person === personId);
    }
    const row = this.#dialog.querySelector("tr.selected");
    showPersonCrop(this.#dialog, row);
    row.scrollIntoView({ block: "nearest" });
    this.#dialog.querySelector(".person-crop")?.scrollIntoView({ block: "nearest" });
  }

  #openFixer(renderer) {
    this.#fixer?.close();
    this.#fixer = new ViewFixer(this.#dialog, getState().view, () => this.#reportFailure(this.#showChange(renderer)));
    return this.#fixer.open(this.#dialog.querySelector("tr.selected")?.dataset.person);
  }

  async #undoBatch(batch, renderer) {
    await sendChange("DELETE", getApiUrl(`corrections/${batch}/?view=${getState().view}`));
    await this.#showChange(renderer);
  }

  /** Reload the dialog and the map after the view has changed. */
  async #showChange(renderer) {
    renderer.invalidate();
    await this.load();
    await renderer.render();
  }

  #reportFailure(promise) {
    setNotice(this.#dialog.querySelector(".view-problem"), "");
    return promise.catch((error) => {
      if (error.name !== "AbortError") setNotice(this.#dialog.querySelector(".view-problem"), error.message);
    });
  }

  async #submitCorrection(form, renderer) {
    try {
      await sendCorrection(form);
      await this.#showChange(renderer);
    } catch (error) {
      setNotice(form.querySelector(".problem"), error.message);
    }
  }
}
