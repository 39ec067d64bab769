// Parts of a page that are slow to compute, and so load after it.
import { createElement } from "./dom.js";
import { fetchText, parseHtml } from "./http.js";

async function loadPart(placeholder) {
  const loadingText = placeholder.textContent;
  try {
    const { body } = parseHtml(await fetchText(placeholder.dataset.source));
    placeholder.replaceWith(...body.childNodes);
  } catch (error) {
    const onclick = () => {
      placeholder.textContent = loadingText;
      loadPart(placeholder);
    };
    placeholder.replaceChildren(`${error.message} `, createElement("button", { onclick }, "Try again"));
  }
}

/** Replace each element that has `data-source` with the HTML at that URL, or offer to try again. */
export function loadDeferredParts() {
  for (const placeholder of document.querySelectorAll("[data-source]")) loadPart(placeholder);
}
