// Buttons that ask before they submit their form.

/** Make each button with `data-confirm` ask that question first. */
export function bindConfirmations() {
  for (const button of document.querySelectorAll("button[data-confirm]")) {
    button.addEventListener("click", (event) => {
      if (!confirm(button.dataset.confirm)) event.preventDefault();
    });
  }
}
