// Updates the map whenever the study's results change.
import { getApiUrl, getElement, getSetup, setNotice } from "../lib/dom.js";
import { fetchJson } from "../lib/http.js";
import { sleep } from "../lib/polling.js";
import { fitFirstCells } from "./camera.js";
import { getSelectedId } from "./state.js";

const ACTIVE_POLL_INTERVAL_MS = 2000;
// An idle study is polled too, since another tab or a command may start work at any time.
const IDLE_POLL_INTERVAL_MS = 15_000;

function formatProgress(study) {
  if (!study.pending && !study.fetching) return "";
  if (study.problem) return study.problem;
  if (study.fetching) return `Fetching photos. ${study.progress}`;
  if (study.done) return study.progress;
  return `${study.progress}. Loading the models, which takes a few minutes the first time`;
}

/** Poll the study while the page is open and visible, and render each new revision of its results. */
export async function followProgress(renderer, deckMap) {
  let renderedRevision = getSetup().revision;
  let isActive = false;
  for (;;) {
    const study = document.hidden ? null : await fetchJson(getApiUrl()).catch(() => null);
    if (study) {
      isActive = Boolean(study.pending || study.fetching);
      setNotice(getElement("progress"), formatProgress(study));
    }
    if (study && study.revision !== renderedRevision) {
      renderedRevision = study.revision;
      // The panel of a selected place is kept, so that it does not change while it is being read.
      renderer.invalidate({ keepPanel: Boolean(getSelectedId()) });
      await renderer.render();
      fitFirstCells(deckMap);
    }
    await sleep(isActive ? ACTIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS);
  }
}
