// The photo list: selecting photos, and sending an action on them to the API.
import { clearError, getApiUrl, getElement, getSetup, setNotice, showError } from "../lib/dom.js";
import { formatCount, formatNumber } from "../lib/format.js";
import { fetchText, parseHtml, postJson } from "../lib/http.js";
import { drawPoints, fitPoints, loadInsetMap } from "../lib/inset-map.js";

const POSITION_DECIMALS = 6;

let isSending = false;

function listCheckboxes(selector = "") {
  return [...document.querySelectorAll(`[name=photo]${selector}`)];
}

/** Return the `count` of selected photos, and the `body` fields that name them to the API. */
function getSelection() {
  const { count, search, status } = getElement("photo-list").dataset;
  if (getElement("select-matching")?.checked) return { count: Number(count), body: { all: true, search, status } };
  const ids = listCheckboxes(":checked").map((checkbox) => Number(checkbox.value));
  return { count: ids.length, body: { ids } };
}

function showSelection() {
  const { count } = getSelection();
  getElement("selected-count").textContent = `${count ? formatNumber(count) : "None"} selected`;
  getElement("actions").disabled = !count;
}

function handleCheckboxChange({ target }) {
  const groupCheckboxes = [getElement("select-page"), getElement("select-matching")].filter(Boolean);
  if (groupCheckboxes.includes(target)) {
    for (const checkbox of [...listCheckboxes(), groupCheckboxes[0]]) checkbox.checked = target.checked;
  }
  if (!target.checked && (target.name === "photo" || groupCheckboxes.includes(target))) {
    for (const checkbox of groupCheckboxes) checkbox.checked = false;
  }
  showSelection();
}

async function refreshList() {
  const newList = parseHtml(await fetchText(location.href)).getElementById("photo-list");
  if (!newList) return location.reload();
  getElement("photo-list").replaceWith(newList);
  return showSelection();
}

/** Send `action` for the selection, unless one is under way. Rejects only if it was not applied. */
async function applyAction(action, fields = {}) {
  if (isSending) return;
  isSending = true;
  clearError();
  setNotice(getElement("result"), "");
  try {
    const response = await postJson(getApiUrl("photos/actions/"), { action, ...getSelection().body, ...fields });
    const { message } = await response.json();
    getElement(action)?.close();
    await refreshList().catch(showError);
    setNotice(getElement("result"), message);
  } finally {
    isSending = false;
  }
}

function listPoints(selector) {
  return listCheckboxes(`${selector}[data-point]`).map((checkbox) => JSON.parse(checkbox.dataset.point));
}

async function showMoveMap(form) {
  const { lat, lon } = form.elements;
  const deckMap = await loadInsetMap();
  const selectedPoints = listPoints(":checked");
  drawPoints(deckMap, selectedPoints, { contextPoints: listPoints(":not(:checked)") });
  deckMap.showOutline([]);
  fitPoints(deckMap, [selectedPoints, listPoints(""), getSetup().points].find((points) => points.length) ?? []);
  if (form.dataset.isBound) return;
  form.dataset.isBound = "true";
  const showTarget = () => {
    const isComplete = lat.checkValidity() && lon.checkValidity();
    deckMap.showOutline(isComplete ? [{ type: "Point", coordinates: [lon.valueAsNumber, lat.valueAsNumber] }] : []);
  };
  form.addEventListener("input", showTarget);
  deckMap.map.on("click", ({ lngLat }) => {
    lat.value = lngLat.lat.toFixed(POSITION_DECIMALS);
    lon.value = lngLat.wrap().lng.toFixed(POSITION_DECIMALS);
    showTarget();
  });
}

function showDialogError(dialog, message) {
  setNotice(dialog.querySelector(".problem"), message);
}

function openDialog(dialog) {
  const form = dialog.querySelector("form");
  for (const input of form.querySelectorAll("input[name]")) input.value = "";
  dialog.querySelector(".subject").textContent = formatCount(getSelection().count, "photo");
  showDialogError(dialog, "");
  dialog.showModal();
  if (dialog.id === "move") showMoveMap(form).catch((error) => showDialogError(dialog, error.message));
}

/** Bind the page. Each dialog's id is the name of its action. */
export function startPhotosPage() {
  getElement("stage").addEventListener("change", handleCheckboxChange);
  getElement("search").elements.status.addEventListener("change", () => getElement("search").submit());
  getElement("actions").addEventListener("click", ({ target }) => {
    if (target.dataset.action) applyAction(target.dataset.action).catch(showError);
    if (target.dataset.dialog) openDialog(getElement(target.dataset.dialog));
  });
  for (const dialog of document.querySelectorAll(".photo-dialog")) {
    dialog.addEventListener("submit", (event) => {
      if (event.submitter?.formMethod === "dialog") return;
      event.preventDefault();
      const fields = Object.fromEntries(new FormData(event.target));
      applyAction(dialog.id, fields).catch((error) => showDialogError(dialog, error.message));
    });
  }
  showSelection();
}
