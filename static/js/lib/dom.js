// Helpers for reading and building the page.

let cachedSetup;

/** Return the element with `id`, or null. */
export function getElement(id) {
  return document.getElementById(id);
}

/** Return the JSON that the template embeds as `#setup`. */
export function getSetup() {
  cachedSetup ??= JSON.parse(getElement("setup").textContent);
  return cachedSetup;
}

/** Return the URL of `path` under the current study in the REST API. */
export function getApiUrl(path = "") {
  return getElement("stage").dataset.api + path;
}

/** Create an HTML element with DOM `properties`. Falsy children are omitted, and strings become text. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

/** Set the text of `element`, and hide it if `text` is empty. */
export function setNotice(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

/** Show the message of `error` in the page's `#problem` notice. An aborted request is not shown. */
export function showError(error) {
  if (error.name !== "AbortError") setNotice(getElement("problem"), error.message);
}

/** Hide the page's `#problem` notice. */
export function clearError() {
  setNotice(getElement("problem"), "");
}

/** Return whether the stylesheets use their layout for narrow screens. */
export function isNarrowScreen() {
  return matchMedia("(max-width: 1000px)").matches;
}
