"""Land on the quick start, with its first explorer running."""

from notebook_outliers.integration.notebooks import QUICK_START, quick_start_code

c = get_config()  # noqa: F821
c.LabApp.default_url = f"/lab/tree/notebooks/{QUICK_START}"
c.NotebookOutliers.run_on_opening = {f"notebooks/{QUICK_START}": quick_start_code()}
