"""Someone at the viewer. They start at the address that was printed, and have only a mouse and keys."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browser import press, tabs

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
SMALL_LAPTOP = {"viewport": {"width": 1024, "height": 700}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


class Person:
    def __init__(self, page, has_touch=False):
        self.page, self.has_touch = page, has_touch
        self.cards, self.current = page.locator(".card"), page.locator(".card[aria-current=true]")

    def sees(self, selector, text=None):
        found = self.page.locator(selector, has_text=text).first
        expect(found).to_be_visible()
        return found

    def click(self, selector, text=None):
        found = self.sees(selector, text)
        found.tap() if self.has_touch else found.click()

    def press(self, *keys):
        press(self.page, *keys)

    def type(self, selector, text):
        self.click(selector)
        self.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def choose(self, selector, text):
        """From a menu, by opening it and typing the entry's first letters."""
        self.click(selector)
        self.page.keyboard.type(text)
        self.press("Enter")

    def wait(self):
        """Until the page has drawn all that it asked for. Gives the current cell's id."""
        self.sees("#facts code")
        self.page.wait_for_function(
            """() => document.querySelector("#busy").hidden && !document.querySelector(".leaflet-zoom-anim")
            && location.hash.includes(document.querySelector("#facts code")?.textContent)"""
        )
        return self.page.inner_text("#facts code")

    def open(self, case="case"):
        self.click("#slides a", case)
        expect(self.page.locator("#title")).to_have_text(case)
        return self

    def list(self, name):
        self.click("#rail a", name)
        self.sees("#gallery-title", name)
        return self.wait()

    def ask(self, words):
        self.type("#ask input", words)
        self.press("Enter")

    def middle_of(self, selector):
        self.page.wait_for_function("() => document.querySelector('#busy').hidden")
        while not (box := self.sees(selector).bounding_box()):  # it was drawn anew in between
            pass
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def point_at(self, selector):
        """Where it is drawn, whatever element would get the event."""
        self.page.mouse.move(*self.middle_of(selector))

    def click_at(self, selector):
        (self.page.touchscreen.tap if self.has_touch else self.page.mouse.click)(*self.middle_of(selector))

    def counts(self, **states):
        for state, count in states.items():
            expect(self.page.locator("#tally a", has_text=state).locator("b")).to_have_text(f"{count:,}")

    def sees_verdicts(self, *words):
        expect(self.page.locator(".card .verdict:visible")).to_have_text([*words])


@contextmanager
def visiting(browser, address, screen=LAPTOP, refused=()):
    """Gives a function that seats a person at a new tab."""
    with tabs(browser, address.partition("?")[0], refused=refused, **screen) as open_tab:
        yield lambda link="": Person(open_tab(address + link), screen.get("has_touch", False))
