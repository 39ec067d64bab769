"""Keyboard input for the labeling pages in Chromium."""

from playwright.sync_api import expect

WALKING_KEYS = ["1", "1", "1", "1", "1", "3", "Enter", "1", "1"]


def press_keys(page, *keys):
    """Wait until an item is shown, and press each of `keys`."""
    expect(page.locator("#work")).to_be_visible()
    for key in keys:
        page.keyboard.press(key)


def wait_until_saved(page):
    """Wait until the server has confirmed every answer."""
    expect(page.locator("#saved")).to_have_text("Saved")
