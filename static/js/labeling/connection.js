// The labeling page's requests, which outlast an outage, a logout and a rename of the study.
import { getElement } from "../lib/dom.js";
import { fetchJson, sendRequest } from "../lib/http.js";
import { sleep } from "../lib/polling.js";

export const RETRY_DELAY_MS = 2000;
const REQUEST_TIMEOUT_MS = 15_000;
const UNAUTHORIZED_STATUS = 401;
const NOT_FOUND_STATUS = 404;
const REJECTION_STATUSES = [400, 409];
// The groups are the study's name, as URLs encode it, and the benchmark's id.
const BENCHMARK_PATH = /\/studies\/([^/]+)\/benchmarks\/(\d+)\//;

/** The benchmark has been deleted, or the annotator may no longer label it. */
export class AccessLostError extends Error {}

/** Return the id of the benchmark that `url` belongs to. */
export function getBenchmarkId(url) {
  return BENCHMARK_PATH.exec(url)?.[2];
}

/** Sends requests as one annotator. */
export class Connection {
  #annotator;
  #studyNamesByBenchmark = new Map();

  constructor(annotator) {
    this.#annotator = annotator;
  }

  /** Return `url` with the current name of its benchmark's study. */
  resolveUrl(url) {
    const benchmarkId = getBenchmarkId(url);
    const studyName = this.#studyNamesByBenchmark.get(benchmarkId);
    if (!studyName) return url;
    return url.replace(BENCHMARK_PATH, `/studies/${encodeURIComponent(studyName)}/benchmarks/${benchmarkId}/`);
  }

  /**
   * Send a JSON request, and retry until it succeeds.
   * `onFailure` gets the error of each attempt that will be retried.
   * @throws {Error} An `AccessLostError`, or the server's rejection with its `status`.
   */
  async requestWithRetry(url, options, onFailure) {
    while (true) {
      const headers = { "Content-Type": "application/json", "X-Coder": encodeURIComponent(this.#annotator.name) };
      const resolvedUrl = this.resolveUrl(url);
      try {
        const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
        const response = await sendRequest(resolvedUrl, { ...options, headers, signal });
        getElement("relogin").hidden = true;
        return await response.json();
      } catch (error) {
        if (REJECTION_STATUSES.includes(error.status)) throw error;
        // An error with a cause got no response, so the study's name does not explain it.
        const isLocated = !error.cause && error.status !== UNAUTHORIZED_STATUS && await this.locateStudy(url);
        if (this.resolveUrl(url) !== resolvedUrl) continue;
        if (isLocated && error.status === NOT_FOUND_STATUS) throw error;
        onFailure(error);
        await this.#waitBeforeRetry(error);
      }
    }
  }

  /**
   * Ask for the current name of the study of `url`. Resolves to whether the server answered.
   * @throws {AccessLostError}
   */
  async locateStudy(url) {
    const benchmarkId = getBenchmarkId(url);
    let study;
    try {
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      ({ study } = await fetchJson(`/api/benchmarks/${benchmarkId}/`, { signal }));
    } catch {
      return false;
    }
    if (study === null) throw new AccessLostError();
    this.#studyNamesByBenchmark.set(benchmarkId, study);
    if (benchmarkId === getBenchmarkId(location.pathname)) showStudyName(study);
    return true;
  }

  #waitBeforeRetry(error) {
    if (error.status === UNAUTHORIZED_STATUS) {
      if (!this.#annotator.hasAccount) return this.#annotator.promptForName();
      // The retries succeed after a login in another tab.
      getElement("relogin").hidden = false;
    }
    return sleep(RETRY_DELAY_MS);
  }
}

/** Put the study's `name` into the address, the links and the header. */
function showStudyName(name) {
  const oldPrefix = `/studies/${BENCHMARK_PATH.exec(location.pathname)[1]}/`;
  const newPrefix = `/studies/${encodeURIComponent(name)}/`;
  for (const link of document.links) link.pathname = link.pathname.replace(oldPrefix, newPrefix);
  history.replaceState(null, "", location.href.replace(oldPrefix, newPrefix));
  document.querySelector(".study-name").textContent = name;
}
