// Sending a correction, and showing the state of a save.
import { getElement } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";

const SAVE_TIMEOUT_MS = 30_000;

/** Show `text` in `#saved`. `state` is "saving", "saved", "failed" or "". */
export function showSaveStatus(state, text) {
  const indicator = getElement("saved");
  indicator.textContent = text;
  indicator.dataset.state = state;
}

/** Send `data`, if any, as JSON, and resolve to the response's JSON. It rejects after `SAVE_TIMEOUT_MS`. */
export async function sendChange(method, url, data) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new Error("The request timed out.")), SAVE_TIMEOUT_MS);
  const headers = { "Content-Type": "application/json" };
  try {
    return await fetchJson(url, { method, headers, body: JSON.stringify(data), signal: controller.signal });
  } finally {
    clearTimeout(timer);
  }
}

/** Return the words for a failed save. One that got no response may have reached the server. */
export function describeFailedSave(error) {
  return error.cause ? "may not be saved" : "was not saved";
}
