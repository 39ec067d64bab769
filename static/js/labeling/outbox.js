// Saving labels. Each stays in localStorage until the server has answered, so an outage or a reload loses none.
import { AccessLostError } from "./connection.js";
import { showSaveStatus } from "./saving.js";

const SLOW_SAVE_MS = 4000;

function isFinishedLabel(key) {
  return JSON.parse(localStorage.getItem(key))?.state === "done";
}

/** The labels of one annotator that the server has not confirmed, from any tab and any study. */
export class Outbox {
  #annotator;
  #connection;
  #onRejection;
  #flushPromise = null;
  // With `#sequence`, it names each save, so that the server can tell a retry from another tab.
  #writerId = crypto.getRandomValues(new Uint32Array(2)).join("_");
  #sequence = 0;
  // Labels that the annotator has no access to. They stay stored in case it is restored.
  #blockedKeys = new Set();

  /** `onRejection` gets the URL and the error of each label that the server refuses. */
  constructor(annotator, connection, onRejection) {
    this.#annotator = annotator;
    this.#connection = connection;
    this.#onRejection = onRejection;
  }

  /** Store the answers and the note of an item, with `state` "open", "done" or "skipped", and start sending them. */
  saveLabel({ url, answers, note, revision }, state) {
    this.#sequence += 1;
    const body = { answers, note, state, revision: `${this.#writerId}:${this.#sequence}`, base_revision: revision };
    // The fragment keeps one tab from replacing another's unsent label. Requests leave it out.
    localStorage.setItem(`${this.#getKeyPrefix()}${url}#${this.#writerId}`, JSON.stringify(body));
    if (!this.#flushPromise) showSaveStatus("saving", "Saving…");
    this.flush();
  }

  /** Send the stored labels. Resolves once the server has confirmed or rejected them all. */
  async flush() {
    if (this.#findPendingKey()) this.#flushPromise ??= this.#sendPendingLabels();
    await this.#flushPromise;
  }

  // Browsers may hold unsent labels under this prefix, so its format must not change.
  #getKeyPrefix() {
    return `label ${this.#annotator.name.toLowerCase()} `;
  }

  /** Return the key to send next. Finished labels go first, so that they win a conflict between tabs. */
  #findPendingKey() {
    const keys = Object.keys(localStorage).filter((key) =>
      key.startsWith(`${this.#getKeyPrefix()}/`) && !this.#blockedKeys.has(key));
    return keys.find(isFinishedLabel) ?? keys[0];
  }

  async #sendPendingLabels() {
    const outcomes = new Set();
    for (let key = this.#findPendingKey(); key; key = this.#findPendingKey()) outcomes.add(await this.#sendLabel(key));
    this.#flushPromise = null;
    if (outcomes.has("rejected")) showSaveStatus("failed", "Not saved");
    else if (outcomes.has("saved")) showSaveStatus("saved", "Saved");
    else showSaveStatus("", "");
  }

  /** Send one label, and resolve to "saved", "rejected" or "blocked". */
  async #sendLabel(key) {
    const url = key.slice(this.#getKeyPrefix().length);
    const body = localStorage.getItem(key);
    const slowSaveTimer = setTimeout(() => {
      showSaveStatus("failed", "Not saved yet. The server is slow, and your answers wait in this browser.");
    }, SLOW_SAVE_MS);
    let outcome = "saved";
    try {
      await this.#connection.requestWithRetry(url, { method: "PUT", body }, (error) => {
        clearTimeout(slowSaveTimer);
        showSaveStatus("failed", `Not saved. ${error.message}`);
      });
    } catch (error) {
      outcome = error instanceof AccessLostError ? "blocked" : "rejected";
      this.#onRejection(url, error);
    }
    clearTimeout(slowSaveTimer);
    if (outcome === "blocked") this.#blockedKeys.add(key);
    // A label that changed during the request is sent again.
    else if (localStorage.getItem(key) === body) localStorage.removeItem(key);
    return outcome;
  }
}
