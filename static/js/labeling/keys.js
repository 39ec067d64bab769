// Keyboard shortcuts, and the buttons that stand for them.
import { createElement } from "../lib/dom.js";

const ZOOM_STEP = 1.5;
export const ZOOM_FACTOR_BY_KEY = new Map([["+", ZOOM_STEP], ["=", ZOOM_STEP], ["-", 1 / ZOOM_STEP]]);

/** Return the key in lowercase. Digits are read by position, because some layouts type them only with Shift. */
function normalizeKey(event) {
  const isDigit = /^Digit[1-9]$/.test(event.code) && !ZOOM_FACTOR_BY_KEY.has(event.key);
  return isDigit ? event.code.at(-1) : event.key.toLowerCase();
}

/** Return a code as pages show it. */
export function formatCode(code) {
  return code.replaceAll("_", " ");
}

/** Create a button that does what `key` does. */
export function createKeyButton(key, ...children) {
  const keyName = key.charAt(0).toUpperCase() + key.slice(1);
  const button = createElement("button", {}, createElement("kbd", {}, keyName), ...children);
  button.dataset.key = key;
  return button;
}

/**
 * Call `handleKey` for key presses outside form fields, and for clicks on elements with `data-key`.
 * @param {EventTarget} root
 * @param {(key: string, isShiftDown: boolean) => boolean} handleKey Returns whether the key was used.
 * @param {AbortSignal} [signal] Removes the listeners.
 */
export function bindKeys(root, handleKey, signal) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-key]");
    if (!button) return;
    button.blur();
    handleKey(button.dataset.key, false);
  }, { signal });
  root.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select")) return;
    if (["Enter", " "].includes(event.key) && event.target.closest("a, button")) return;
    // A key that is held down must not answer for the people that follow.
    const isIgnored = event.repeat && event.key !== "Tab" && !event.key.startsWith("Arrow");
    if (isIgnored || handleKey(normalizeKey(event), event.shiftKey)) event.preventDefault();
  }, { signal });
}
