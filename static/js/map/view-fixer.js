// Fixing a view's boxes, poses and groups in its dialog, with the editor of whole-view labeling.
import { loadImage } from "../labeling/item-images.js";
import { ZOOM_FACTOR_BY_KEY, bindKeys } from "../labeling/keys.js";
import { describeFailedSave, sendChange } from "../labeling/saving.js";
import { SceneEditor } from "../labeling/scene-editor.js";
import { getApiUrl } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";

/** One edit of a view. Nothing is stored until the user saves, and then all changes are one correction batch. */
export class ViewFixer {
  /** The view, in the form that `SceneEditor` reads. */
  item;
  #dialog;
  #root;
  #url;
  #onSaved;
  #editor;
  #undoStack = [];
  #isSaving = false;
  #listeners = new AbortController();

  /** `onSaved` is called after the server has stored the changes. */
  constructor(dialog, viewId, onSaved) {
    this.#dialog = dialog;
    this.#root = dialog.querySelector(".fixer");
    this.#url = getApiUrl(`corrections/views/${viewId}/`);
    this.#onSaved = onSaved;
  }

  /** Load the view and show the editor, with the person `personId` selected if they are counted. */
  async open(personId) {
    const { people, ...view } = await fetchJson(this.#url);
    await loadImage(view.image).catch((error) => {
      throw new Error("The photo did not load. Try again.", { cause: error });
    });
    if (this.#listeners.signal.aborted) return;
    this.item = { ...view, answers: { people } };
    this.#editor = new SceneEditor(this.#root, this);
    this.#editor.select([people.findIndex(({ id }) => id === personId)].filter((index) => index >= 0));
    this.#dialog.classList.add("fixing");
    this.#root.hidden = false;
    this.#root.focus();
    this.#editor.render(true);
    bindKeys(window, (key, isShiftDown) => this.#handleKey(key, isShiftDown), this.#listeners.signal);
  }

  /** Hide the editor, and discard what is not saved. */
  close() {
    this.#listeners.abort();
    this.#dialog.classList.remove("fixing");
    this.#root.hidden = true;
  }

  /** Take an edit from the editor. With `state` "done", send the view to the server. */
  saveAnswers(answers, state) {
    if (this.#isSaving) return;
    if (state === "done") {
      this.#sendScene();
      return;
    }
    this.#undoStack.push(this.item.answers);
    this.item.answers = answers;
    this.#editor.render(false);
  }

  #handleKey(key, isShiftDown) {
    if (this.#isSaving) return true;
    if (key === "cancel" || (key === "escape" && !this.#undoStack.length)) this.close();
    else if (key === "escape") this.#editor.showHint("Your changes are not saved. Save them, or choose Cancel.");
    else if (key === "z") this.#undoLastChange();
    else if (ZOOM_FACTOR_BY_KEY.has(key)) this.#editor.zoomBy(ZOOM_FACTOR_BY_KEY.get(key));
    else return this.#editor.handleKey(key, isShiftDown);
    return true;
  }

  #undoLastChange() {
    this.item.answers = this.#undoStack.pop() ?? this.item.answers;
    this.#editor.resetSelection();
    this.#editor.render(false);
  }

  async #sendScene() {
    const scene = { revision: this.item.revision, people: this.item.answers.people };
    this.#isSaving = true;
    this.#editor.showHint("Saving…");
    try {
      await sendChange("PUT", this.#url, scene);
    } catch (error) {
      this.#editor.showHint(`The view ${describeFailedSave(error)}. ${error.message}`);
      return;
    } finally {
      this.#isSaving = false;
    }
    this.close();
    await this.#onSaved();
  }
}
