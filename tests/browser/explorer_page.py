"""Find the parts of an explorer on a page, as a user would."""

import re

from playwright.sync_api import expect

OUTLIER_FILL = "rgb(224, 75, 26)"


class ExplorerPage:
    def __init__(self, page):
        self.page = page
        self.root = page.locator(".nbo").last
        self.summary = self.root.locator(".nbo-summary")
        self.plot = self.root.locator(".nbo-chart").first
        self.dots = self.plot.locator(".dot")
        self.outliers = self.plot.locator(f".dot[style*='fill: {OUTLIER_FILL}']")
        self.ellipses = self.plot.locator(".curve")
        self.rows = self.root.locator(".nbo-rows tbody tr")
        self.root.scroll_into_view_if_needed()

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def control(self, label):
        named = self.page.locator("label", has_text=re.compile(f"^{label}$"))
        return self.root.locator(".widget-inline-hbox", has=named)

    def choose(self, label, option):
        self.control(label).locator("select").select_option(label=option)

    def slide(self, label, key):
        self.control(label).locator(".noUi-handle").press(key)

    def point(self, across, down):
        """Return the place on the page that is these shares of the way over the plot's area."""
        area = self.plot.locator(".plotarea_background").bounding_box()
        return area["x"] + across * area["width"], area["y"] + down * area["height"]

    def brush(self, start, end):
        self.button("Select").click()
        self.plot.locator(".selector .overlay").wait_for()
        self.page.mouse.move(*self.point(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(*end), steps=4)
        self.page.mouse.up()
        expect(self.root.locator(".nbo-views option:checked")).to_contain_text("Selected")

    def colours(self):
        fills = self.dots.evaluate_all("dots => dots.map((dot) => dot.style.fill)")
        return set(fills) - {OUTLIER_FILL, "transparent", "none"}

    def download(self, label):
        self.root.locator("summary", has_text="Download").click()
        with self.page.expect_download() as started:
            self.button(label).click()
        return started.value.path()
