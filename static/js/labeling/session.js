// What both labeling tasks share: the queue of items, undo, skip, the note and the keyboard.
import { getElement, getSetup, setNotice } from "../lib/dom.js";
import { sleep } from "../lib/polling.js";
import { Annotator } from "./annotator.js";
import { AccessLostError, Connection, RETRY_DELAY_MS, getBenchmarkId } from "./connection.js";
import { loadItemImages } from "./item-images.js";
import { ZOOM_FACTOR_BY_KEY, bindKeys } from "./keys.js";
import { Outbox } from "./outbox.js";

/**
 * The part of a labeling page that depends on what is labeled.
 * @typedef {object} LabelingTask
 * @property {(isNewItem: boolean) => void} render Shows the session's current item.
 * @property {(key: string, isShiftDown: boolean) => boolean} handleKey Returns whether the key was used.
 * @property {(factor: number) => void} zoomBy Multiplies the zoom.
 * @property {() => void} resetSelection Clears what is selected but not saved.
 * @property {(answers: object) => boolean} isComplete Returns whether `answers` finish an item.
 */

/** One annotator's pass through a queue of crops or views, or their correction of one earlier label. */
export class LabelingSession {
  /** The current item, or null if there is none. It is on screen once its images have loaded. */
  item = null;
  #task;
  #annotator = new Annotator();
  #connection = new Connection(this.#annotator);
  #outbox = new Outbox(this.#annotator, this.#connection, (url, error) => this.#handleRejection(url, error));
  #correctedItemId = new URLSearchParams(location.search).get("item");
  #renderedItem = null;
  #upcomingItems = [];
  // Replaced whenever the queue is discarded, so that an earlier response can be recognized.
  #receivedItemIds = new Set();
  #undoStack = [];

  /**
   * Identify the annotator, send any labels left from an earlier visit, and show the first item.
   * @param {LabelingTask} task
   */
  async start(task) {
    this.#task = task;
    this.#bindEvents();
    await this.#annotator.identify();
    await this.#prefetchItems();
  }

  /** Replace the item's answers and save them. With `state` "done" or "skipped", advance to the next item. */
  saveAnswers(answers, state = "open") {
    const { item } = this;
    setNotice(getElement("rejection"), "");
    this.#undoStack.push({ item, answers: item.answers });
    item.answers = answers;
    if (state === "open") {
      this.#saveProgress(item);
      this.#showItem(item);
      return;
    }
    this.#outbox.saveLabel(item, state);
    this.#task.resetSelection();
    this.#showNextItem();
    if (this.#correctedItemId) this.#returnToOwnLabels();
    else this.#prefetchItems();
  }

  /** Save an item that stays on screen. A finished label that is being corrected stays finished if it can. */
  #saveProgress(item) {
    const staysFinished = item.state === "done" && this.#task.isComplete(item.answers);
    this.#outbox.saveLabel(item, staysFinished ? "done" : "open");
  }

  async #returnToOwnLabels() {
    await this.#outbox.flush();
    const wasSaved = getElement("rejection").hidden && getElement("closed").hidden;
    if (wasSaved && !this.item) location.assign(this.#connection.resolveUrl(getSetup().ownLabels));
  }

  #showItem(item) {
    this.item = item;
    getElement("work").hidden = !item?.loadedImages;
    setNotice(getElement("image-status"), "");
    if (!item) return;
    getElement("finished").hidden = true;
    if (!item.loadedImages) {
      this.#showOnceLoaded(item);
      return;
    }
    getElement("work").dataset.item = item.id;
    getElement("note").value = item.note;
    getElement("credit").textContent = item.credit ? `Photo: ${item.credit}` : "";
    this.#task.render(item !== this.#renderedItem);
    this.#renderedItem = item;
  }

  async #showOnceLoaded(item) {
    setNotice(getElement("image-status"), "Loading the photo…");
    while (!await item.imageRequest && this.item === item) {
      setNotice(getElement("image-status"), "The photo did not load. Trying again; press S to skip it.");
      await this.#connection.locateStudy(item.url).catch((error) => this.#handleRejection(item.url, error));
      await sleep(RETRY_DELAY_MS);
      item.imageRequest = loadItemImages(item, this.#connection);
    }
    if (this.item === item) this.#showItem(item);
  }

  #showNextItem() {
    this.#showItem(this.#upcomingItems.shift() ?? null);
  }

  async #prefetchItems() {
    const receivedItemIds = this.#receivedItemIds;
    await this.#outbox.flush();
    const queue = await this.#requestQueue();
    if (!queue || receivedItemIds !== this.#receivedItemIds) return;
    getElement("stopped").hidden = !queue.stopped;
    if (queue.stopped) {
      this.#discardItems();
      return;
    }
    for (const item of queue.items) {
      if (receivedItemIds.has(item.id)) continue;
      receivedItemIds.add(item.id);
      item.imageRequest = loadItemImages(item, this.#connection);
      this.#upcomingItems.push(item);
    }
    if (!this.item) this.#showNextItem();
    if (!this.#correctedItemId) this.#showProgress(queue.done, queue.left);
  }

  /** Resolve to the server's queue, or to null if it refuses the request. */
  async #requestQueue() {
    const query = this.#correctedItemId ? `?${new URLSearchParams({ item: this.#correctedItemId })}` : "";
    const queueStatus = getElement("queue-status");
    try {
      return await this.#connection.requestWithRetry(getSetup().queue + query, { method: "POST" }, (error) => {
        setNotice(queueStatus, `The next items have not arrived. ${error.message}`);
      });
    } catch (error) {
      if (error instanceof AccessLostError) this.#close();
      else setNotice(getElement("rejection"), "You have no such label here.");
      return null;
    } finally {
      setNotice(queueStatus, "");
    }
  }

  #showProgress(doneCount, remainingCount) {
    Object.assign(getElement("bar"), { max: Math.max(doneCount + remainingCount, 1), value: doneCount });
    getElement("counts").textContent = `${doneCount} done, ${remainingCount} left`;
    getElement("finished").hidden = Boolean(this.item) || remainingCount > 0;
  }

  #handleRejection(url, error) {
    const isOwnBenchmark = getBenchmarkId(url) === getBenchmarkId(getSetup().queue);
    if (error instanceof AccessLostError) {
      if (isOwnBenchmark) this.#close();
      return;
    }
    const subject = isOwnBenchmark ? "Your last answer" : "An answer for another benchmark";
    setNotice(getElement("rejection"), `${subject} was not saved. ${error.message}`);
    if (!isOwnBenchmark) return;
    // The items in this tab may all be outdated.
    this.#discardItems();
    this.#prefetchItems();
  }

  #close() {
    this.#discardItems();
    getElement("closed").hidden = false;
  }

  #discardItems() {
    this.#upcomingItems = [];
    this.#receivedItemIds = new Set();
    this.#undoStack = [];
    this.#task.resetSelection();
    this.#showItem(null);
  }

  #undoLastChange() {
    const previous = this.#undoStack.pop();
    if (!previous) return;
    if (this.item && previous.item !== this.item) this.#upcomingItems.unshift(this.item);
    previous.item.answers = previous.answers;
    this.#saveProgress(previous.item);
    this.#task.resetSelection();
    this.#showItem(previous.item);
  }

  /** Run the command for `key`, and return whether there is one. */
  #handleKey(key, isShiftDown) {
    if (getElement("who").open) return false;
    if (key === "z") this.#undoLastChange();
    else if (!this.item) return false;
    else if (key === "s") this.saveAnswers(this.item.answers, "skipped");
    else if (getElement("work").hidden) return false;
    else if (key === "n") getElement("note").focus();
    else if (ZOOM_FACTOR_BY_KEY.has(key)) this.#task.zoomBy(ZOOM_FACTOR_BY_KEY.get(key));
    else return this.#task.handleKey(key, isShiftDown);
    return true;
  }

  #bindEvents() {
    const note = getElement("note");
    note.addEventListener("input", () => {
      this.item.note = note.value;
      this.#saveProgress(this.item);
    });
    note.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" || key === "Escape") note.blur();
    });
    bindKeys(window, (key, isShiftDown) => this.#handleKey(key, isShiftDown));
  }
}
