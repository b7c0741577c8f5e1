"""Stability, and detectors side by side."""

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score
from sklearn.neighbors import LocalOutlierFactor

import notebook_outliers as nbo

from . import user
from .user import PLANTED


@pytest.fixture
def labelled(penguins):
    return penguins.dropna().assign(wrong=lambda table: table.index.isin(PLANTED).astype(int))


def test_the_table_sorts_by_stability(explore, penguins):
    explorer = explore(penguins, LocalOutlierFactor(contamination=0.03))
    user.click(explorer, "sort", "stability")
    report = nbo.detect(penguins, stability=True)
    shares = report.to_frame().stability.iloc[user.listed(explorer)].tolist()
    assert shares == sorted(shares, reverse=True)
    assert shares[0] > shares[-1]
    assert f"{report.stability.votes.max()} of {report.stability.n_settings}" in user.words(
        explorer
    )
    user.click(explorer, "sort", "stability")
    assert report.to_frame().stability.iloc[user.listed(explorer)].tolist() == sorted(shares)


def test_the_comparison_lists_disagreements_with_precision_and_recall(explore, labelled):
    rival = LocalOutlierFactor(contamination=0.03)
    explorer = explore(labelled, compare=[rival], truth="wrong")
    detectors = [nbo.ClusterMahalanobis(), nbo.ThresholdGraph(), nbo.Consensus(), rival]
    flags = [nbo.detect(labelled.drop(columns="wrong"), one).is_outlier for one in detectors]
    drawn = [len(user.mark(explorer, "outliers", figure=i).x) for i in range(4)]
    assert drawn == [one.sum() for one in flags]
    disputed = np.any(flags, axis=0) & ~np.all(flags, axis=0)
    assert sorted(explorer.comparison.disagreements) == list(np.flatnonzero(disputed))
    assert user.listed(explorer)[:5] == list(explorer.comparison.disagreements[:5])
    precision, recall = (
        score(labelled.wrong, flags[3]) for score in (precision_score, recall_score)
    )
    assert f"precision {precision:.0%} · recall {recall:.0%}" in user.words(explorer)


def test_the_plots_share_selection_axes_and_zoom(explorer):
    user.click(explorer, "method", "compare")
    user.point_event(user.mark(explorer, "rows", figure=2), "element_click", 0)
    explorer.x, explorer.y = "body_mass_g", "bill_depth_mm"
    explorer.window = (3000, 4000, 15, 20)
    for i, figure in enumerate(user.figures(explorer)):
        assert (figure.scale_x.min, figure.scale_x.max) == (3000, 4000)
        assert list(user.mark(explorer, "selection", figure=i).x) == [3750]
    user.click(explorer, "method", "clusters")
    assert (explorer.comparison, explorer.selection) == (None, [0])


def test_true_labels_can_be_chosen_on_screen(explore, labelled):
    explorer = explore(labelled, compare=True)
    assert "precision" not in user.words(explorer)
    picker = user.control(explorer, "True labels")
    picker.label = "wrong"
    assert "recall 100%" in user.words(explorer)
    picker.label = "none"
    assert (picker.index, explorer.truth) == (0, None)


def test_a_detector_that_fails_costs_the_others_nothing(explore, penguins):
    explorer = explore(penguins, compare={"broken": LocalOutlierFactor(n_neighbors=-1)})
    assert "n_neighbors" in user.words(explorer)
    assert list(explorer.comparison.reports) == ["Clusters", "Threshold", "Consensus"]


def test_refusals_are_worded_for_the_screen(explore):
    explorer = explore(np.random.default_rng(0).normal(size=(12, 8)), compare=[nbo.Consensus()])
    refusals = [one for one in explorer.compared.values() if isinstance(one, str)]
    assert len(refusals) == 3
    assert not any(word in one for one in refusals for word in ("`", "Mahalanobis", "Graph"))
