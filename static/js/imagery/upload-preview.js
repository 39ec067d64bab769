// The form that shows what the server recognized in an upload, before it is added to the study.
import { createElement, getElement, setNotice } from "../lib/dom.js";
import { formatCount, formatNumber } from "../lib/format.js";

const DUPLICATE_NAMES_NOTICE = "have the same name as another. All are kept, but a table or sidecar cannot tell "
  + "them apart. If they need one, discard this upload and add each set on its own.";
const MAX_MESSAGE_COUNT = 5;

/** Return the first few of `messages`, one on each line, and the number of the others. */
export function joinMessages(messages) {
  const otherCount = messages.length - MAX_MESSAGE_COUNT;
  const lines = messages.slice(0, MAX_MESSAGE_COUNT);
  if (otherCount > 0) lines.push(`And ${formatNumber(otherCount)} more.`);
  return lines.join("\n");
}

function showColumns(columns) {
  const rows = columns.map(({ header, read_as, example }) => {
    const cells = [header, read_as, example].map((text) => createElement("td", { textContent: text }));
    return createElement("tr", {}, ...cells);
  });
  const table = getElement("columns");
  table.hidden = !columns.length;
  table.tBodies[0].replaceChildren(...rows);
}

function showVerdict(table, photoCount) {
  const notice = getElement("verdict");
  let text = "";
  if (table?.problem) text = table.problem;
  else if (table) text = `It describes ${formatNumber(table.matched)} of the ${formatCount(photoCount, "photo")}.`;
  setNotice(notice, text);
  notice.classList.toggle("problem", Boolean(table?.problem));
  notice.classList.toggle("done", !table?.problem && table?.matched === photoCount);
}

/** Show how the metadata table that is selected in `form` was read, and enable Add if the upload is valid. */
export function showSelectedTable(form, preview) {
  const table = preview.tables.find(({ name }) => name === form.elements.table.value);
  getElement("choice").hidden = !preview.tables.length;
  showColumns(table?.columns ?? []);
  setNotice(getElement("extra"), table?.extra.length ? `Kept as text, to filter by: ${table.extra.join(", ")}` : "");
  setNotice(getElement("unread"), table?.unread.length ? `Not read: ${table.unread.join(", ")}` : "");
  const fileCount = preview.photos + preview.videos;
  showVerdict(table, fileCount || preview.study_photos);
  form.elements.add.disabled = !(fileCount || table) || Boolean(table?.problem);
  form.elements.add.textContent = fileCount || !table ? "Add to the study" : "Apply to the study's photos";
  form.elements.thin.closest("p").hidden = !preview.photos;
}

/** Show the API's `preview` of an upload in `form`, with its first metadata table selected. */
export function showPreview(form, preview) {
  const counts = { photo: preview.photos, video: preview.videos, track: preview.tracks, table: preview.tables.length };
  const countTexts = Object.entries(counts)
    .filter(([, count]) => count)
    .map(([noun, count]) => formatCount(count, noun));
  getElement("count").textContent = countTexts.join(", ") || "No complete file yet";
  const duplicatesNotice = preview.namesakes
    ? `${formatCount(preview.namesakes, "photo")} ${DUPLICATE_NAMES_NOTICE}`
    : "";
  setNotice(getElement("namesakes"), duplicatesNotice);
  form.elements.table.replaceChildren(
    ...preview.tables.map(({ name }) => new Option(name, name)),
    new Option("None: use what the files say", ""),
  );
  form.hidden = false;
  showSelectedTable(form, preview);
}
