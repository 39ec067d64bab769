// The identity of the person who is labeling.
import { getElement, getSetup } from "../lib/dom.js";
import { getCookie } from "../lib/http.js";

const COOKIE_MAX_AGE_SECONDS = 365 * 24 * 60 * 60;

function readNameCookie() {
  return decodeURIComponent(getCookie(getSetup().cookie));
}

function writeNameCookie(name) {
  const attributes = `path=/; max-age=${COOKIE_MAX_AGE_SECONDS}; samesite=strict`;
  document.cookie = `${getSetup().cookie}=${encodeURIComponent(name)}; ${attributes}`;
}

/** The annotator: the logged-in account or, on a site without accounts, a name in a cookie. */
export class Annotator {
  /** The annotator's name, or "" until they have entered one. */
  name = getSetup().account ?? readNameCookie();
  /** Whether the name comes from an account, and so cannot be changed here. */
  hasAccount = Boolean(getSetup().account);
  #dialog = getElement("who");

  /** Prompt for a name if there is none, and show it in the toolbar. */
  async identify() {
    // The dialog cannot be dismissed without a name.
    this.#dialog.addEventListener("close", () => {
      if (!readNameCookie()) this.#dialog.showModal();
    });
    if (!this.name) await this.promptForName();
    const renameButton = getElement("rename");
    renameButton.textContent = this.name;
    renameButton.addEventListener("click", () => this.promptForName());
  }

  /** Open the name dialog. Resolves once it is submitted, unless a different name reloads the page. */
  promptForName() {
    const input = this.#dialog.querySelector("input");
    input.value = this.name;
    if (!this.#dialog.open) this.#dialog.showModal();
    return new Promise((resolve) => {
      this.#dialog.querySelector("form").addEventListener("submit", () => {
        const name = input.value.trim();
        writeNameCookie(name);
        if (this.name && name.toLowerCase() !== this.name.toLowerCase()) {
          // The previous annotator's unsent labels stay in localStorage until they return.
          location.reload();
          return;
        }
        this.name = name;
        resolve();
      }, { once: true });
    });
  }
}
