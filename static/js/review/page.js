// Review in bulk: one key confirms or corrects the code of everyone who is selected.
import { bindKeys, createKeyButton, formatCode } from "../labeling/keys.js";
import { describeFailedSave, sendChange, showSaveStatus } from "../labeling/saving.js";
import { getElement, getSetup, setNotice } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";
import { ReviewGrid } from "./grid.js";

const OFFSETS_BY_KEY = new Map([
  ["arrowleft", [-1, 0]],
  ["arrowright", [1, 0]],
  ["arrowup", [0, -1]],
  ["arrowdown", [0, 1]],
]);
const CONFLICT_STATUS = 409;

/** Return each answer by its key: its button's `text`, its `dimension`, and `getCode` for a person. */
function buildAnswers() {
  const { dimension: { name: dimension, multiple, values }, value } = getSetup();
  const answers = new Map([["enter", { text: `Right: ${formatCode(value)}`, dimension, getCode: ({ code }) => code }]]);
  if (multiple && value !== "unclear") {
    const getCode = ({ code }) => code.split("|").filter((other) => other !== value).join("|");
    answers.set("n", { text: `no ${formatCode(value)}`, dimension, getCode });
  } else {
    for (const [key, code] of values) {
      if (code !== value) answers.set(key, { text: formatCode(code), dimension, getCode: () => code });
    }
    if (multiple) answers.set("n", { text: "none", dimension, getCode: () => "" });
  }
  if (value !== "unclear") answers.set("u", { text: "unclear", dimension, getCode: () => "unclear" });
  if (dimension === "posture") {
    answers.set("b", { text: "on a bicycle", dimension: "conveyance", getCode: () => "bicycle" });
  }
  answers.set("x", { text: "not a person", dimension: "validity", getCode: () => "not_person" });
  return answers;
}

/** The page. Requests run one at a time, in the order of their keys. */
class ReviewPage {
  #grid = new ReviewGrid();
  #answers = buildAnswers();
  #savedBatches = [];
  #remainingCount = 0;
  #lastRequest = Promise.resolve();
  #pendingCount = 0;

  start() {
    const buttons = [...this.#answers].map(([key, { text }]) => createKeyButton(key, text));
    buttons[0].className = "primary";
    getElement("answers").replaceChildren(...buttons);
    getElement("retry").addEventListener("click", () => this.#reload());
    getElement("code").addEventListener("change", ({ target }) => {
      const parameters = new URLSearchParams(location.search);
      const [dimension, value] = target.value.split(" ");
      parameters.set("dimension", dimension);
      parameters.set("value", value);
      location.search = parameters;
    });
    addEventListener("beforeunload", (event) => {
      if (getElement("saved").dataset.state === "saving") event.preventDefault();
    });
    bindKeys(window, (key, isShiftDown) => this.#handleKey(key, isShiftDown));
    this.#reload();
  }

  #handleKey(key, isShiftDown) {
    if (OFFSETS_BY_KEY.has(key)) this.#grid.moveFocus(...OFFSETS_BY_KEY.get(key), isShiftDown);
    else if (key === " ") this.#grid.toggleFocused();
    else if (key === "a") this.#grid.toggleAll();
    else if (key === "z") this.#enqueue(() => this.#undoLastBatch());
    else if (this.#answers.has(key)) this.#answerForTargets(this.#answers.get(key));
    else return false;
    return true;
  }

  #reload() {
    setNotice(getElement("problem"), "");
    this.#enqueue(() => this.#loadPeople());
  }

  /** Run `request` after all earlier ones, and show its error. */
  #enqueue(request) {
    this.#lastRequest = this.#lastRequest.then(request).catch((error) => {
      setNotice(getElement("problem"), error.message);
      getElement("retry").hidden = false;
    });
  }

  async #loadPeople() {
    const { results, count, hidden_views: hiddenViewCount } = await fetchJson(getSetup().list);
    getElement("retry").hidden = true;
    getElement("hidden-views").hidden = !hiddenViewCount;
    this.#grid.showPeople(results);
    this.#showRemainingCount(count);
  }

  #showRemainingCount(count) {
    this.#remainingCount = count;
    getElement("counts").textContent = `${count.toLocaleString("en")} left to review`;
    getElement("finished").hidden = count > 0;
  }

  /** The tiles go at once, so that the next key applies to the next people. They return if the save fails. */
  #answerForTargets(answer) {
    const people = this.#grid.getTargets();
    if (!people.length) return;
    this.#grid.removePeople(people);
    this.#pendingCount += 1;
    setNotice(getElement("problem"), "");
    showSaveStatus("saving", "Saving…");
    this.#enqueue(() => this.#saveAnswer(answer, people));
  }

  async #saveAnswer({ text, dimension, getCode }, people) {
    const reviews = people.map((person) => ({
      view: person.view,
      person_id: person.person_id,
      box: person.box,
      code: getCode(person),
      previous_code: dimension === getSetup().dimension.name ? person.code : undefined,
    }));
    const subject = people.length === 1 ? "1 person" : `${people.length} people`;
    try {
      const { batch } = await sendChange("POST", getSetup().save, { dimension, people: reviews });
      this.#savedBatches.push(batch);
    } catch (error) {
      showSaveStatus("failed", "Not saved");
      if (error.status === CONFLICT_STATUS) await this.#loadPeople();
      else this.#grid.restorePeople(people);
      setNotice(getElement("problem"), `The answer for ${subject} ${describeFailedSave(error)}. ${error.message}`);
      return;
    } finally {
      this.#pendingCount -= 1;
    }
    this.#showRemainingCount(this.#remainingCount - people.length);
    if (this.#pendingCount) return;
    showSaveStatus("saved", `Saved for ${subject}: ${text.replace("Right: ", "")}`);
    if (this.#grid.isEmpty) await this.#loadPeople();
  }

  async #undoLastBatch() {
    if (!this.#savedBatches.length) return;
    await sendChange("DELETE", `${getSetup().corrections}${this.#savedBatches.at(-1)}/`);
    this.#savedBatches.pop();
    showSaveStatus("saved", "Undone");
    await this.#loadPeople();
  }
}

/** Start the page that reviews people in bulk. */
export function startReview() {
  new ReviewPage().start();
}
