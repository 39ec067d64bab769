// Assembles the map page. Event handlers change the URL, and the renderer updates the page to match it.
import { loadDeckMap } from "../lib/deck-map.js";
import { showError } from "../lib/dom.js";
import { Areas } from "./areas.js";
import { bindCamera, restoreCamera } from "./camera.js";
import { bindControls } from "./controls.js";
import { bindExportDialog } from "./export.js";
import { MeasureLayer } from "./measure-layer.js";
import { Panel } from "./panel.js";
import { followProgress } from "./progress.js";
import { Renderer } from "./renderer.js";
import { bindSelection } from "./selection.js";
import { loadViewSetup } from "./setup.js";
import { ViewDialog } from "./view-dialog.js";

/** Create the map, bind its event handlers, and render the state in the URL. */
export async function startMapPage() {
  const [deckMap] = await Promise.all([loadDeckMap(), loadViewSetup()]);
  const areas = new Areas(deckMap);
  const measureLayer = new MeasureLayer(deckMap);
  const panel = new Panel();
  const viewDialog = new ViewDialog();
  const renderer = new Renderer({ deckMap, areas, measureLayer, panel, viewDialog });

  bindControls(renderer);
  bindExportDialog(deckMap);
  bindSelection({ deckMap, areas, measureLayer, renderer });
  areas.bindEvents(renderer);
  panel.bindEvents({ deckMap, areas, renderer });
  viewDialog.bindEvents(renderer);
  // The camera is restored before it is bound, so that its initial position is not written to the URL.
  restoreCamera(deckMap);
  bindCamera(deckMap, renderer);
  addEventListener("popstate", () => {
    restoreCamera(deckMap);
    renderer.render();
  });

  await areas.loadBoundaries().catch(showError);
  await renderer.render();
  await followProgress(renderer, deckMap);
}
