"""Headless Chromium, kept off the network, for the tests of the report and the viewer."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)> \"q\" 'a' {0} %s; [bold]"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

_PATIENCE_MS = 60_000

expect.set_options(timeout=_PATIENCE_MS)


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def tabs(browser, *allowed, refused=(), **options):
    """Gives a function that opens a tab.

    The test fails on any console message, script error, failed request or request for another address.
    `refused` names the routes whose failure the test brings about, and looks for on the page.
    """
    context, trouble = browser.new_context(reduced_motion="reduce", **options), []
    context.set_default_timeout(_PATIENCE_MS)
    allowed = ("data:", "blob:", *allowed)

    def complain(address, words):
        if not urlsplit(address).path.endswith(tuple(f"/api/{route}" for route in refused)):
            trouble.append(f"{words}: {address}")

    # A browser drops the pictures that are no longer on the page, and what a closing tab was sending.
    context.on("requestfailed", lambda r: "ERR_ABORTED" in r.failure or complain(r.url, r.failure))
    context.on("response", lambda response: response.status < 400 or complain(response.url, response.status))
    context.on("console", lambda message: complain(message.location["url"], message.text))
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("request", lambda request: request.url.startswith(allowed) or trouble.append(request.url))

    def open_tab(address):
        page = context.new_page()
        page.goto(address)
        return page

    try:
        yield open_tab
    finally:
        context.close()
        assert not trouble


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def ids_of(cards):
    return cards.evaluate_all("cards => cards.map(card => card.dataset.id)")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
