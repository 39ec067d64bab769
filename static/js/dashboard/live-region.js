// Refreshes the `#live` part of a page while its `data-pending` is a nonzero number.
import { createElement, getElement } from "../lib/dom.js";
import { fetchText, parseHtml } from "../lib/http.js";
import { pollUntil, sleep } from "../lib/polling.js";

const POLL_INTERVAL_MS = 2000;

function hasPendingWork() {
  return Boolean(Number(getElement("live")?.dataset.pending));
}

/** Say that the region is out of date, and remove its estimate of the time left. The next refresh undoes this. */
function showStaleNotice(error) {
  const region = getElement("live");
  if (region.querySelector(".stale")) return;
  const textContent = `${error.message} What this page shows may be out of date.`;
  region.prepend(createElement("p", { className: "notice problem stale", role: "alert", textContent }));
  for (const element of region.querySelectorAll("[data-stale-text]")) element.textContent = element.dataset.staleText;
}

async function refreshRegion() {
  const html = await fetchText(location.href).catch(showStaleNotice);
  if (!html) return;
  const newRegion = parseHtml(html).getElementById("live");
  const region = getElement("live");
  // Replacing a focused input would discard what the user is typing.
  if (newRegion && !region.querySelector("input:focus")) region.replaceWith(newRegion);
}

/** Refresh the region until no work is pending. Does nothing on a page without one. */
export async function startLiveRegion() {
  if (!hasPendingWork()) return;
  await sleep(POLL_INTERVAL_MS);
  await pollUntil(async () => {
    await refreshRegion();
    return !hasPendingWork();
  }, POLL_INTERVAL_MS);
}
