"""Use the explorer once in Firefox: `python -m tests.browser.firefox_smoke [screenshot.png]`.

It needs Firefox and geckodriver on PATH, and the package selenium. Playwright drives only its own
build of Firefox, which is why this stands outside the test suite.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from .harness import CLICK_MS, LAPTOP, TIMEOUT, jupyter_server

CELL = """import notebook_outliers as nbo
penguins = nbo.datasets.load_penguins()
penguins.loc[17, "body_mass_g"] = 9500
nbo.explore(penguins)"""
NOTEBOOK = "window.jupyterapp?.shell.currentWidget"


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("-headless")
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    return webdriver.Firefox(options=options, service=service)


def use_the_explorer(driver):
    until = WebDriverWait(
        driver, TIMEOUT / 3, ignored_exceptions=[StaleElementReferenceException]
    ).until

    def find(selector, text=""):
        def matching(_):
            found = driver.find_elements("css selector", f".nbo {selector}")
            return next((one for one in found if text in one.get_attribute("textContent")), None)

        return until(matching, f"no {selector} with {text!r}")

    def click(element):
        driver.execute_script("arguments[0].scrollIntoView({ block: 'nearest' })", element)
        ActionChains(driver).click_and_hold(element).pause(CLICK_MS / 1000).release().perform()

    def press(*keys):
        ActionChains(driver).send_keys(*keys).perform()

    idle = f"return {NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
    until(lambda _: driver.execute_script(idle))
    driver.execute_script("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    find(".nbo-summary", "3 clusters")
    until(lambda _: len(driver.find_elements("css selector", ".nbo .dot")) > 340)
    find(".noUi-handle").send_keys(Keys.ARROW_LEFT)
    find(".nbo-summary", "2 clusters")
    click(find(".nbo-typed input"))
    press(Keys.END, Keys.BACKSPACE * 2, "2", Keys.ENTER)
    until(lambda _: find(".nbo-typed input").get_property("value") == "2%")
    click(find(".nbo-rows tbody tr", "row 17"))
    find(".nbo-profile", "body_mass_g")
    press("b")
    click(find("button", "Reject"))
    find(".nbo-rows tbody tr", "reject")
    click(find("button", "Threshold"))
    click(find("button", "Play"))
    find(".nbo-bits code")
    click(find("button", "Pause"))
    find("button", "Play")
    assert driver.execute_script(f"return {NOTEBOOK}.content.widgets.length") == 1
    assert not driver.find_elements("css selector", ".nbo-banner")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, jupyter_server(root) as lab, firefox() as browser:
        browser.set_window_size(LAPTOP[0], LAPTOP[1] + 90)
        browser.get(lab.address(f"lab/tree/{lab.write_notebook([CELL])}"))
        try:
            use_the_explorer(browser)
        finally:
            for path in sys.argv[1:2]:
                Path(path).write_bytes(browser.get_screenshot_as_png())
        print(f"The explorer works in Firefox {browser.capabilities['browserVersion']}.")
