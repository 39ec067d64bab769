// Loading an item's images, so that nobody labels a photo that they cannot see.
import { sleep } from "../lib/polling.js";

const IMAGE_TIMEOUT_MS = 30_000;

/** Resolve to the image at `src`, or reject if it fails or takes `IMAGE_TIMEOUT_MS`. */
export function loadImage(src) {
  return new Promise((resolve, reject) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), onerror: reject, src });
    sleep(IMAGE_TIMEOUT_MS).then(reject);
  });
}

/** Load the images of `item` from their current URLs, and resolve to whether all arrived. */
export async function loadItemImages(item, connection) {
  const fields = ["image", "crop"].filter((field) => item[field]);
  for (const field of fields) item[field] = connection.resolveUrl(item[field]);
  try {
    // The reference keeps the images in the browser's memory cache.
    item.loadedImages = await Promise.all(fields.map((field) => loadImage(item[field])));
  } catch {
    return false;
  }
  return true;
}
