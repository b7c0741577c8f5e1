"""The list and the Table view on a million rows, beside the same gestures on a thousand.

Each time runs from a key press or a turn of the wheel to the last repaint, in a real browser. The
odd cells lie in all four columns, so that the plot turns to other axes as findings are selected.
"""

import statistics
import sys
import tempfile

import numpy as np
import pandas as pd

from ..browser.harness import Notebook, chromium, jupyter_server
from .speed_gesture import IDLE, SET_UP, STOPWATCH, timed_key
from .timing import Comparison

SHORT, LONG = 1000, 1_000_000
N_ODD, N_REPEATS = 40, 9
SELECTED_LINE = "output.querySelector('.nbo-rows [aria-selected=true]')?.textContent"
CURSOR = "output.querySelector('[data-cursor]')?.parentElement.textContent"
LAST_ROW = "output.querySelector('regular-table tbody tr:last-child')?.textContent"


def spoilt_table(n_rows):
    random = np.random.default_rng(n_rows)
    kinds = random.integers(3, size=n_rows)
    frame = pd.DataFrame(random.normal(50 + 8 * kinds[:, None], 1, (n_rows, 4)), columns=[*"abcd"])
    for number, position in enumerate(random.choice(n_rows, N_ODD, replace=False)):
        frame.iloc[position, number % 4] += random.choice([-1, 1]) * random.uniform(25, 45)
    return frame.round(2).assign(kind=np.array(["oak", "ash", "elm"])[kinds])


def timed_jump(page, share):
    """Return the seconds until rows that were never sent have been painted."""
    page.evaluate(f"() => {{ const output = document; window.before = {LAST_ROW}; }}")
    page.evaluate(STOPWATCH, f"({LAST_ROW}) && ({LAST_ROW}) !== window.before")
    page.locator("regular-table").evaluate(
        """(table, share) => {
            window.dispatchEvent(new KeyboardEvent("keydown", { key: "Shift" }));
            table.scrollTop = share * table.scrollHeight;
        }""",
        share,
    )
    return page.evaluate("window.stopwatch") / 1000


def measure(browser, lab, n_rows):
    cells = [
        f"{SET_UP}from tests.benchmarks.speed_views import spoilt_table",
        f"explorer = nbo.explore(spoilt_table({n_rows}), review=False)\nexplorer.report\nexplorer",
    ]
    notebook = Notebook.open(browser, lab, cells)
    notebook.run_all()
    page = notebook.page
    if n_rows == SHORT:
        # Left to itself, the count would run beside the gestures that are timed.
        notebook.execute("explorer.wants_stability = True")

    def median(key, shown):
        done = f"{IDLE} && {shown}"
        return statistics.median(timed_key(page, key, done) for _ in range(N_REPEATS))

    page.locator(".nbo-rows tbody tr").first.click()
    page.wait_for_timeout(1000)
    times = {
        "Selecting a finding in the list": median("n", SELECTED_LINE),
        "Deciding, and going to the next finding": median("r", SELECTED_LINE),
    }
    page.get_by_role("button", name="Table", exact=True).click()
    page.locator("[data-cursor]").click()
    page.wait_for_timeout(1000)
    times["Going to the next finding in the table"] = median("n", CURSOR)
    page.keyboard.press("Control+Home")
    page.wait_for_timeout(1000)
    times["Paging through the table"] = median("PageDown", CURSOR)
    jumps = [timed_jump(page, share) for share in np.linspace(0.95, 0.15, N_REPEATS)]
    times["Scrolling to a far part of the table"] = statistics.median(jumps)
    notebook.close()
    return times


def comparisons(long=LONG):
    with tempfile.TemporaryDirectory() as root, jupyter_server(root) as lab, chromium() as browser:
        short_times, long_times = (measure(browser, lab, n_rows) for n_rows in (SHORT, long))
    for work, seconds in long_times.items():
        peer = f"the same on {SHORT:,} rows"
        yield Comparison(f"{work}, {long:,} rows", peer, seconds, short_times[work], 1 / 1.5)


if __name__ == "__main__":
    for one in comparisons(*map(int, sys.argv[1:])):
        print(f"{one.work}: {one.our_seconds:.3f} s, {1 / one.ratio:.2f} times the short table's")
