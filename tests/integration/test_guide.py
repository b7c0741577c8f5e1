"""The guide to routine checks, with its shell commands run for real between its Python cells."""

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd

from notebook_outliers.integration import launch
from notebook_outliers.integration.cli import main

GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "routine-checks.md").read_text("utf-8")


def test_from_a_review_to_a_scheduled_check_and_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    scope = {}
    for language, code in re.findall(r"^```(python|bash)\n(.*?)^```", GUIDE, re.M | re.S):
        if language == "python":
            exec(code, scope)
        else:
            subprocess.run(["bash", "-ec", code], check=True)
    scope["explorer"].close()

    trusted = pd.read_csv("trusted.csv").set_index("delivery")
    assert (len(trusted), trusted.minutes["D01-0020"]) == (599, 42)
    assert Path("february.clean.csv").read_text("utf-8-sig") == Path("february.csv").read_text()
    assert json.loads(Path("march.findings.json").read_bytes())["counts"]["undecided"] == 2

    openings = []
    monkeypatch.setattr(launch, "open_in_jupyterlab", lambda _, one, __: openings.append(one))
    assert main(re.search(r"^notebook-outliers (march.csv .*)", GUIDE, re.M)[1].split()) == 0
    exec(openings[0].code[0], scope)
    explorer = scope["explorer"]
    assert explorer.report.options.by == ("depot",)
    assert sorted(explorer.report.findings().kind) == ["decimal", "shift"]
    explorer.review.accept(explorer.report.finding_of(5))
    explorer.close()

    assert main(["report", "march.csv", "--review", "march.review.json", "-o", "left.json"]) == 0
    left = json.loads(Path("left.json").read_bytes())["findings"]
    assert [finding["kind"] for finding in left if not finding["decided"]] == ["shift"]
