"""Headless Chromium, kept off the network, for the tests of the report and the viewer."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)> \"q\" 'a' {0} %s; [bold]"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def tabs(browser, *allowed, **options):
    """Gives a function that opens a tab. Any script error, or request for another address, fails the test."""
    context, trouble = browser.new_context(reduced_motion="reduce", **options), []
    allowed = ("data:", "blob:", *allowed)

    def open_tab(address):
        page = context.new_page()
        # The server's refusals are logged too, and tests look for those on the page.
        page.on("console", lambda message: "Failed to load" in message.text or trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(allowed) or trouble.append(request.url))
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert not trouble


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ids_of(cards):
    return cards.evaluate_all("cards => cards.map(card => card.dataset.id)")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
