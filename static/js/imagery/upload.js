// The upload page: sends files in batches, previews them, and adds them to the study when the user confirms.
import { clearError, getApiUrl, getElement, setNotice, showError } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { fetchJson, postJson, sendRequest } from "../lib/http.js";
import { showJobProgress } from "../lib/job-progress.js";
import { waitForJob } from "../lib/polling.js";
import { getFileKey, listDroppedFiles, listSelectedFiles, MAX_BATCH_BYTES, splitIntoBatches } from "./files.js";
import { joinMessages, showPreview, showSelectedTable } from "./upload-preview.js";
import { SurveyOptions } from "./upload-survey.js";

// Files that may be sent again cheaply, and that replace an earlier version of their name.
const REPLACEABLE_FILE_PATTERN = /\.(csv|tsv|tab|txt|xls[xm]?|json|xmp|gpx|tcx|fit)$/i;
const INTERRUPTED_NOTICE = "This upload was interrupted. Choose the same files again, and only the rest is sent.";
const BYTES_PER_MEGABYTE = 1e6;

/** Return a version 4 UUID. crypto.randomUUID needs HTTPS, which a server on a local network may lack. */
function generateUuid() {
  const generateDigit = () => (crypto.getRandomValues(new Uint8Array(1))[0] % 16).toString(16);
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", generateDigit);
}

/** One upload. The server stages its files under a random token until it is confirmed or discarded. */
class Upload {
  // The tab's session storage holds `token`, `isSending` and `jobUrl`, so that a reload resumes.
  #storageKey = getApiUrl("uploads/");
  #state = JSON.parse(sessionStorage.getItem(this.#storageKey)) ?? { token: generateUuid() };
  #url = getApiUrl(`uploads/${this.#state.token}/`);
  #form = getElement("found");
  #surveyOptions = new SurveyOptions(this.#form, this.#url);
  #progressBar = getElement("sent");
  #preview = { photos: 0, tables: [] };
  #sendQueue = Promise.resolve();
  #isConfirming = false;

  bindEvents() {
    for (const input of [getElement("files"), getElement("folder")]) {
      input.addEventListener("change", () => {
        this.#enqueueFiles(listSelectedFiles(input));
        // Otherwise, choosing a corrected file of the same name would fire no event.
        input.value = "";
      });
    }
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", async (event) => {
      event.preventDefault();
      if (!this.#isConfirming) this.#enqueueFiles(await listDroppedFiles(event.dataTransfer));
    });
    addEventListener("pageshow", (event) => {
      // After Back, a confirmed upload would be restored with its controls disabled.
      if (event.persisted && this.#isConfirming) location.reload();
    });
    this.#form.elements.table.addEventListener("change", () => showSelectedTable(this.#form, this.#preview));
    this.#form.addEventListener("input", clearError);
    this.#form.addEventListener("reset", (event) => {
      event.preventDefault();
      sendRequest(this.#url, { method: "DELETE" }).then(() => {
        sessionStorage.removeItem(this.#storageKey);
        location.reload();
      }, showError);
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#followJob(() => this.#startJob());
    });
  }

  /** Continue what this tab was doing before it was reloaded. */
  resume() {
    const { isSending, jobUrl } = this.#state;
    if (jobUrl) this.#followJob(() => fetchJson(jobUrl));
    if (isSending) setNotice(getElement("problem"), INTERRUPTED_NOTICE);
    if (isSending !== undefined) this.#sendQueue = this.#refreshPreview().catch(showError);
  }

  #saveState(changes) {
    sessionStorage.setItem(this.#storageKey, JSON.stringify(Object.assign(this.#state, changes)));
  }

  async #refreshPreview() {
    this.#preview = await fetchJson(this.#url);
    showPreview(this.#form, this.#preview);
    this.#surveyOptions.show(this.#preview);
  }

  #enqueueFiles(uploadFiles) {
    this.#sendQueue = this.#sendQueue.then(() => this.#sendFiles(uploadFiles)).catch((error) => {
      this.#hideProgress();
      showError(error);
    });
  }

  async #sendFiles(uploadFiles) {
    const received = new Map(Object.entries((await fetchJson(this.#url)).received));
    const remainingFiles = uploadFiles.filter((uploadFile) => REPLACEABLE_FILE_PATTERN.test(uploadFile.path)
      || received.get(getFileKey(uploadFile)) !== uploadFile.file.size);
    const totalBytes = remainingFiles.reduce((sum, { file }) => sum + file.size, 0);
    Object.assign(this.#progressBar, { hidden: false, max: totalBytes || 1, value: 0 });
    this.#addSentBytes(0);
    this.#form.elements.add.disabled = true;
    this.#saveState({ isSending: true });
    setNotice(getElement("problem"), "");
    const errorMessages = [];
    for (const batch of splitIntoBatches(remainingFiles)) {
      try {
        if (batch[0].file.size > MAX_BATCH_BYTES) await this.#sendParts(batch[0], received.get(getFileKey(batch[0])));
        else await this.#sendBatch(batch);
      } catch (error) {
        const others = batch.length > 1 ? ` and ${batch.length - 1} more` : "";
        errorMessages.push(`Not sent: ${batch[0].path}${others}. ${error.message}`);
      }
    }
    await this.#refreshPreview();
    this.#saveState({ isSending: false });
    this.#hideProgress();
    setNotice(getElement("problem"), joinMessages(errorMessages));
  }

  async #sendParts(uploadFile, receivedBytes = 0) {
    const { size } = uploadFile.file;
    const firstOffset = receivedBytes < size ? receivedBytes : 0;
    this.#addSentBytes(firstOffset);
    for (let offset = firstOffset; offset < size; offset += MAX_BATCH_BYTES) {
      await this.#sendBatch([uploadFile], { offset, size });
    }
  }

  /** Send whole files, or with `part` the bytes of one file from `part.offset`. */
  async #sendBatch(batch, part) {
    const body = new FormData();
    let byteCount = 0;
    for (const uploadFile of batch) {
      const { path, file } = uploadFile;
      const content = part ? file.slice(part.offset, part.offset + MAX_BATCH_BYTES) : file;
      body.append("path", path);
      body.append("key", getFileKey(uploadFile));
      body.append("file", content, file.name);
      byteCount += content.size;
    }
    for (const [name, value] of Object.entries(part ?? {})) body.append(name, value);
    await sendRequest(this.#url, { method: "PUT", body });
    this.#addSentBytes(byteCount);
  }

  #addSentBytes(byteCount) {
    this.#progressBar.value += byteCount;
    const [sent, total] = [this.#progressBar.value, this.#progressBar.max]
      .map((bytes) => formatNumber(Math.ceil(bytes / BYTES_PER_MEGABYTE)));
    setNotice(getElement("job-progress"), `Sent ${sent} of ${total} MB.`);
  }

  #hideProgress() {
    this.#progressBar.hidden = true;
    setNotice(getElement("job-progress"), "");
  }

  async #startJob() {
    const body = { ...this.#surveyOptions.getParameters(), thin: this.#form.elements.thin.checked };
    const response = await postJson(this.#url, body);
    return response.json();
  }

  /** Wait for the job that `getJob` resolves to, and go to its result. After a failure, the user can retry. */
  async #followJob(getJob) {
    const showProgress = (job) => showJobProgress(job, this.#progressBar);
    this.#setConfirming(true);
    try {
      const startedJob = await getJob();
      this.#saveState({ jobUrl: startedJob.url });
      showProgress(startedJob);
      const finishedJob = await waitForJob(startedJob.url, showProgress, showError);
      if (finishedJob.status === "failed") throw new Error(finishedJob.problem);
      sessionStorage.removeItem(this.#storageKey);
      location.assign(finishedJob.page_url);
    } catch (error) {
      this.#saveState({ jobUrl: undefined });
      this.#setConfirming(false);
      this.#hideProgress();
      showError(error);
      showSelectedTable(this.#form, this.#preview);
    }
  }

  /** Disable or enable every control that would change the files while the job reads them. */
  #setConfirming(isConfirming) {
    this.#isConfirming = isConfirming;
    this.#form.elements.add.disabled = isConfirming;
    this.#form.inert = isConfirming;
    getElement("drop").inert = isConfirming;
  }
}

/** Bind the upload page. */
export function startUploadPage() {
  const upload = new Upload();
  upload.bindEvents();
  upload.resume();
}
