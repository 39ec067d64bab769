// The enlarged crop of the person who is selected in the view dialog.
import { formatSquareViewBox } from "../labeling/boxes.js";
import { createBoxOutline, createImage } from "../labeling/svg.js";

const CROP_SCALE = 1.6;

/** Fill the dialog's `.person-crop` for the person of the table `row`, or hide it if they have no box. */
export function showPersonCrop(dialog, row) {
  const figure = dialog.querySelector(".person-crop");
  if (!figure) return;
  figure.hidden = !row.dataset.box;
  if (figure.hidden) return;
  const box = row.dataset.box.split(",").map(Number);
  const svg = figure.querySelector("svg");
  svg.setAttribute("viewBox", formatSquareViewBox(box, CROP_SCALE));
  svg.replaceChildren(dialog.querySelector(".drawing image").cloneNode(), createBoxOutline(box));
  figure.querySelector("figcaption").textContent = `Person ${row.dataset.person}`;
  // Only analysts get the sharper crop from the original photo, which is not blurred.
  if (!figure.dataset.url) return;
  const url = `${figure.dataset.url}?${new URLSearchParams({ box, original: true })}`;
  const image = createImage(url, row.dataset.window.split(",").map(Number));
  image.onerror = () => image.remove();
  svg.lastChild.before(image);
}
