"""Milliseconds from the last key of one crop to the next crop on screen, over a whole benchmark."""

import argparse
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.harness import (
    open_chromium_page,
    run_server,
    run_sidewalk,
    use_temporary_data_directory,
)

# Presses the last key inside the page, then waits for the next crop to decode and for one frame.
TIME_LAST_KEY_SCRIPT = """async () => {
    const work = document.getElementById("work");
    const previousItemId = work.dataset.item;
    const waitForFrame = () => new Promise(requestAnimationFrame);
    const startTime = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
    while (work.hidden || work.dataset.item === previousItemId) await waitForFrame();
    const cropUrl = document.querySelectorAll("#crop image")[1].getAttribute("href");
    await Object.assign(new Image(), { src: cropUrl }).decode();
    await waitForFrame();
    return performance.now() - startTime;
}"""
# All but the last key that label a person who is walking.
WALKER_KEYS = ("1", "1", "1", "1", "1", "3", "Enter", "1")
# A validity that is not counted, which finishes a crop with one key.
NOT_COUNTED_KEY = "6"
KEY_INTERVAL_SECONDS = 0.15
TIMED_CROP_COUNT = 10


def open_labeling_page(page: Page, port: int) -> int:
    """Draw a benchmark, start labeling it, and return its number of crops."""
    page.goto(f"http://127.0.0.1:{port}/studies/s/validation/")
    for name, value in {"crops": "999", "photos": "100", "coders": "1"}.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Draw").click()
    page.get_by_role("link", name="Label crops").click()
    page.get_by_label("Your name").fill("timer")
    page.keyboard.press("Enter")
    page.wait_for_selector("#work")
    # The text reads "0 done, 999 left".
    return int(page.inner_text("#counts").split()[2])


def time_next_crop(page: Page) -> float:
    """Label the current crop, and return the milliseconds from its last key to the next crop."""
    page.wait_for_selector("#work")
    for key in WALKER_KEYS:
        page.keyboard.press(key)
        time.sleep(KEY_INTERVAL_SECONDS)
    return page.evaluate(TIME_LAST_KEY_SCRIPT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory with at least 999 people in it")
    options = parser.parse_args()
    with use_temporary_data_directory():
        run_sidewalk("analyze", options.photos, "--study", "s")
        with run_server() as server, open_chromium_page() as page:
            crop_count = open_labeling_page(page, server.port)
            middle_count = crop_count - 2 * TIMED_CROP_COUNT - 1
            for name, untimed_count in (("first", 0), ("last", middle_count)):
                for _ in range(untimed_count):
                    page.wait_for_selector("#work")
                    page.keyboard.press(NOT_COUNTED_KEY)
                times_ms = [time_next_crop(page) for _ in range(TIMED_CROP_COUNT)]
                print(
                    f"The {name} {TIMED_CROP_COUNT} of {crop_count} crops: "
                    f"median {np.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms"
                )


if __name__ == "__main__":
    main()
