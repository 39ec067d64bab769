// Labeling whole views.
import { getElement } from "../lib/dom.js";
import { SceneEditor } from "./scene-editor.js";
import { LabelingSession } from "./session.js";

/** Start the page that labels whole views. */
export function startViewLabeling() {
  const session = new LabelingSession();
  return session.start(new SceneEditor(getElement("work"), session));
}
