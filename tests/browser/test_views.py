"""The list, the Table view and the Columns view in JupyterLab, with real keys and slow clicks."""

import re
from pathlib import Path

from playwright.sync_api import expect

from .explorer_page import ExplorerPage

IMPORTS = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import notebook_outliers as nbo
from tests.widgets.pane_user import table_with_a_group
"""
CLICK = {"delay": 120}
# With the focus on the notebook, these would add, delete, cut, merge and convert cells.
SHORTCUTS = ["b", "d", "d", "m", "x", "Shift+M", "c", "v", "o"]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_review_by_keyboard_from_list_to_table_to_columns(run_notebook):
    cell = "explorer = nbo.explore(table_with_a_group(), review=False)\nexplorer"
    notebook = run_notebook(IMPORTS, cell)
    page, screen = notebook.page, ExplorerPage(notebook.page)
    cursor, foot = screen.root.locator("[data-cursor]"), screen.root.locator(".nbo-foot")

    group = screen.rows.filter(has_text="60 rows")
    group.get_by_role("button").click(**CLICK)
    press(page, *["ArrowDown"] * 10, "r", *SHORTCUTS)
    expect(screen.rows.filter(has_text="row 609")).to_contain_text("reject")
    notebook.wait_until("explorer.selection == [610]")
    press(page, "ArrowLeft", "k")
    expect(group).to_contain_text("keep")
    expect(screen.rows).to_have_count(4)

    screen.rows.filter(has_text="row 300").click(**CLICK)
    screen.button("Table").click(**CLICK)
    expect(cursor).to_have_text("75.00")
    expect(foot).to_contain_text("Expected")
    cursor.click(**CLICK)
    press(page, *SHORTCUTS, "Enter", *"49.5", "Shift+Enter")
    expect(cursor).to_have_text("49.50")
    press(page, "Enter", *"1", "Escape", "Control+z")
    expect(cursor).to_have_text("75.00")

    # Keys that are typed ahead of the kernel's answer reach the cell that it moves to.
    press(page, "/")
    expect(screen.root.get_by_label("Filter")).to_be_focused()
    page.keyboard.type("b < 30\n")
    expect(foot).to_contain_text("1 of 2,000 rows")
    screen.root.locator("regular-table td").first.click(**CLICK)
    press(page, "n", *"52", "Enter")
    notebook.wait_until("explorer.review.corrected([77]) == {(77, 'b'): 52}")
    screen.root.get_by_label("Filter").fill("")
    press(page, "Enter")
    expect(foot).not_to_contain_text(" of 2,000 rows")
    heading = screen.root.locator("regular-table thead th").nth(2)
    heading.click(**CLICK)
    expect(cursor).to_be_visible()
    lowest = notebook.evaluate("int(table_with_a_group().a.idxmin())")
    expect(screen.root.locator("regular-table tbody th").first).to_have_text(f"row {lowest}")

    height = screen.root.bounding_box()["height"]
    screen.button("Columns").click(**CLICK)
    screen.button("Use the plots' room for this view").click(**CLICK)
    expect(screen.plot).to_be_hidden()
    screen.root.get_by_label("Codes for missing in a").click(**CLICK)
    press(page, *"80", "Tab")
    notebook.wait_until("explorer.missing == {'a': [80]} and not explorer.report.is_outlier[5]")
    screen.root.get_by_label("Role of c").select_option("unused")
    notebook.wait_until("explorer.columns == ['a', 'b']")
    assert screen.root.bounding_box()["height"] < height + 30
    assert screen.root.evaluate("root => root.scrollWidth <= root.clientWidth")
    expect(page.locator(".jp-Cell")).to_have_count(2)
    expect(page.locator(".jp-CodeCell")).to_have_count(2)
    assert notebook.evaluate("explorer.error") == ""


def test_every_row_of_a_million_can_be_reached(run_notebook):
    notebook = run_notebook(
        IMPORTS,
        "import numpy as np, pandas as pd\n"
        "rows = np.arange(1_000_000)\n"
        "frame = pd.DataFrame({'x': np.random.default_rng(0).normal(size=len(rows))})\n"
        "frame = frame.assign(**{f'long label {i}': np.int8(rows % 7) for i in range(14)})\n"
        "frame.loc[777_777, 'x'] = 40\n"
        "roles = dict.fromkeys(frame.columns[1:], 'unused')\n"
        "explorer = nbo.explore(frame, n_clusters=1, cells=False, roles=roles, review=False)\n"
        "explorer.report\n"
        "explorer",
    )
    page, screen = notebook.page, ExplorerPage(notebook.page)
    screen.button("Table").click(**CLICK)
    table, cursor = screen.root.locator("regular-table"), screen.root.locator("[data-cursor]")
    cursor_row = table.locator("tr", has=page.locator("[data-cursor]")).locator("th")

    def expect_cursor_on(row):
        expect(cursor_row).to_have_text(f"row {row}")
        expect(cursor).to_be_in_viewport(ratio=0.9)

    cursor.click(**CLICK)
    press(page, "n")
    expect_cursor_on(777_777)
    press(page, *["ArrowDown"] * 8)
    expect_cursor_on(777_785)
    press(page, "Control+End")
    expect_cursor_on(999_999)
    expect(table.locator("thead th").last).to_have_text("long label 13")
    notebook.wait_until("explorer.selection == [999_999]")
    press(page, "Control+Home")
    expect_cursor_on(0)

    table.evaluate("table => table.scrollTop = table.scrollHeight / 2")
    expect(table.locator("tbody th").first).to_have_text(re.compile(r"^row (4999|5000)\d\d$"))
    top = int(table.locator("tbody th").first.inner_text().split()[1])
    page.mouse.wheel(0, 100 * 23)
    a_hundred_on = "|".join(str(top + rows) for rows in (99, 100, 101))
    expect(table.locator("tbody th").first).to_have_text(re.compile(f"^row ({a_hundred_on})$"))
    assert table.locator("tbody tr").count() < 12

    notebook.reload()
    screen = ExplorerPage(page)
    expect(screen.root.locator("regular-table tbody th").first).to_have_text("row 0")


def test_the_cursor_reaches_far_columns_of_a_wide_table(run_notebook):
    spoilt = [70, 3, 62, 66, 5, 58]
    notebook = run_notebook(
        IMPORTS,
        "import numpy as np, pandas as pd\n"
        "names = [f'a column with a very long name {i}' for i in range(80)]\n"
        "frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 80)), columns=names)\n"
        f"for rank, column in enumerate({spoilt}):\n"
        "    frame.iloc[10 + 50 * rank, column] = 900 - 130 * rank\n"
        "nbo.explore(frame.round(2), n_clusters=1, review=False)",
    )
    page, screen = notebook.page, ExplorerPage(notebook.page)
    screen.button("Table").click(**CLICK)
    cursor = screen.root.locator("[data-cursor]")
    cursor.click(**CLICK)
    for rank in range(len(spoilt)):
        press(page, "n")
        expect(cursor).to_have_text(f"{900 - 130 * rank}.00")
        expect(cursor).to_be_in_viewport(ratio=0.9)
