// Keeps a double click from sending a form twice.

// After this, the form can be sent again, in case the first request was stopped.
const LOCK_DURATION_MS = 5000;

/** Ignore a submit that closely follows another, on every form of the page. */
export function preventDoubleSubmits() {
  let lockedUntil = 0;
  addEventListener("submit", (event) => {
    if (Date.now() < lockedUntil) event.preventDefault();
    else lockedUntil = Date.now() + LOCK_DURATION_MS;
  });
  addEventListener("pageshow", () => {
    lockedUntil = 0;
  });
}
