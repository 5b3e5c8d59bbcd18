"""Headless Chromium, with the few moves that the tests of the web page need."""

import contextlib
import json
import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--hide-scrollbars",
         "--host-resolver-rules=MAP node7 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def from_afar(daemon):
    """Its URL by a host name, which makes the client a stranger."""
    return daemon.url.replace("127.0.0.1", "node7")


class Browser:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + [f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, url, until="Live", **display):
        """Starts afresh, with empty logs."""
        self.forget_login()
        self.driver.get("about:blank")
        self.errors()
        self.requests()
        self.display(**display)
        self.driver.get(url)
        self.wait_text("#updated", until)

    def forget_login(self):
        if self.driver.current_url.startswith("http"):
            self.evaluate("location.protocol.startsWith('http') && sessionStorage.clear()")

    def display(self, width=1280, height=900, theme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": theme}]})

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        """What each match shows, read in one step so that no update comes between."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(e => e.innerText)",
                             selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def wait_text(self, selector, part):
        """Returns the first match that shows part."""
        try:
            return wait_for(lambda: next((each for each in self.texts(selector) if part in each),
                                         None))
        except AssertionError:
            raise AssertionError(f"no {part!r} in {selector}: {self.texts(selector)}") from None

    def poll(self):
        """Has the page read a later snapshot, as it does when its tab comes to the front."""
        shown = self.text("#updated")
        wait_for(lambda: self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
                 and self.text("#updated") != shown, "an update", step=0.3)

    def focused(self):
        return self.evaluate("document.activeElement.innerText")

    def in_view(self, selector):
        """Whether the element's top is on the screen, with nothing over it."""
        return self.evaluate("""(element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + 3));
        })(arguments[0])""", self.find(selector))

    def tap(self, selector, across):
        """With a finger, so far across the element."""
        element = self.find(selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        box = self.evaluate("arguments[0].getBoundingClientRect()", element)
        self.driver.execute_cdp_cmd("Input.synthesizeTapGesture", {
            "x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2,
            "gestureSourceType": "touch"})

    def paste(self):
        """What the clipboard gives a text field."""
        self.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
        webdriver.ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("v") \
            .key_up(Keys.CONTROL).perform()
        return self.evaluate("document.body.removeChild(document.activeElement).value")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        def clicked():
            # An update may replace the element after it was found.
            with contextlib.suppress(StaleElementReferenceException):
                element = self.find(selector)
                self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
                element.click()
                return True

        wait_for(clicked, f"{selector} to stay")

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def errors(self):
        """The console's warnings and errors since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("WARNING", "SEVERE")]

    def requests(self):
        """The URLs that pages have asked for since the last call."""
        events = (json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance"))
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
