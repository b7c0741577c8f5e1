"""Whatever a user does, the report equals a fresh `detect` and no decision is lost."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import notebook_outliers as nbo

from . import user

TABLE = user.damaged_penguins().iloc[[*range(0, 344, 4), 3, 17, 250]]
TABLE = TABLE.set_axis([f"bird {i}" for i in range(len(TABLE))])
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
CLUSTER_CONTROLS = {
    "n_clusters": st.sampled_from(["auto", 1, 2, 4]),
    "clusterer": st.sampled_from(["gmm", "kmeans", "pam"]),
    "covariance": st.sampled_from(["auto", "classical", "mcd", "ogk"]),
    "criterion": st.sampled_from(["aic", "bic"]),
    "alpha": st.sampled_from([0.001, 0.05, 0.3]),
}
GENERATIONS = 4
CLICKS = [
    "tab",
    "row",
    "view",
    "finding",
    "unfold",
    "round",
    "verdict",
    "group",
    "mode",
    "unzoom",
    "column",
    "pair",
    "more",
]


class Session(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.widgets_before = user.open_widgets()
        self.explorer = nbo.explore(TABLE, generations=GENERATIONS)
        self.decisions = [{}]
        self.checked = None
        self.written_by_a_redraw = []
        for state in self.explorer.states():
            state.observe(self.note_a_write)

    def note_a_write(self, change):
        if change.owner.updates.drawing:
            self.written_by_a_redraw.append(change.name)

    @rule(data=st.data(), name=st.sampled_from(sorted(CLUSTER_CONTROLS)))
    def set_a_cluster_control(self, data, name):
        setattr(self.explorer, name, value := data.draw(CLUSTER_CONTROLS[name]))
        assert getattr(self.explorer, name) == value

    @rule(threshold=st.sampled_from(["auto", 0.3, 0.8, 2.0]))
    def set_the_threshold(self, threshold):
        self.explorer.threshold = threshold

    @rule(command=st.sampled_from(["play", "pause", "step", "reset"]))
    def move_the_genetic_search(self, command):
        getattr(self.explorer, command)()

    @rule(method=st.sampled_from(["clusters", "threshold"]))
    def switch_method(self, method):
        selection = self.explorer.selection
        user.click(self.explorer, "method", method)
        assert (self.explorer.method, self.explorer.selection) == (method, selection)

    @rule(columns=st.lists(st.sampled_from(MEASURES), unique=True))
    def choose_columns(self, columns):
        self.explorer.columns = columns

    @rule(axis=st.sampled_from("xy"), index=st.integers(0, 9))
    def choose_an_axis(self, axis, index):
        dropdown = user.control(self.explorer, axis)
        dropdown.index = index % len(dropdown.options)

    @rule(action=st.sampled_from(CLICKS), index=st.integers(0, 20))
    def click_something(self, action, index):
        # The grid of combinations is slow, and has a test of its own.
        if values := [v for v in user.offered(self.explorer, action) if v != "All combinations"]:
            user.click(self.explorer, action, values[index % len(values)])

    @rule(labels=st.lists(st.sampled_from(list(TABLE.index)), max_size=4, unique=True))
    def select(self, labels):
        self.explorer.selection = labels
        assert sorted(self.explorer.selection) == sorted(labels)

    @precondition(lambda self: self.explorer.selection)
    @rule(decision=st.sampled_from(["keep", "reject", "unsure"]), note=st.sampled_from(["a", "<b"]))
    def decide(self, decision, note):
        explorer = self.explorer
        attributes = (found for _, found in user.elements(user.page(explorer)))
        box = next(found for found in attributes if found.get("aria-label") == "Note")
        user.change(explorer, "type", note, box["data-value"])
        self.expect(lambda decided, _: [decided, note])
        user.click(explorer, "decide", decision)
        self.expect(lambda _, noted: [decision, noted])

    def expect(self, edit):
        """An edit of the selected rows is a step that Undo takes back, if it changes any."""
        last = self.decisions[-1]
        edited = {label: edit(*last.get(label, ["", ""])) for label in self.explorer.selection}
        if last | edited != last:
            self.decisions.append(last | edited)

    @precondition(lambda self: len(self.decisions) > 1)
    @rule()
    def undo(self):
        user.click(self.explorer, "undo")
        self.decisions.pop()

    @invariant()
    def the_report_equals_a_fresh_detect(self):
        explorer = self.explorer
        if explorer.method == "clusters":
            names = [*CLUSTER_CONTROLS, "group_verdicts"]
            detector = nbo.ClusterMahalanobis(**{name: getattr(explorer, name) for name in names})
        else:
            generations = GENERATIONS if explorer.generation is None else explorer.generation
            genetic = nbo.GeneticSearch(generations=generations)
            search = genetic if explorer.search == "genetic" else "exact"
            detector = nbo.ThresholdGraph(explorer.threshold, search=search)
        if (case := (explorer.report, repr(detector), explorer.columns)) != self.checked:
            self.checked, expected = case, nbo.detect(TABLE, detector, explorer.columns)
            pd.testing.assert_frame_equal(explorer.report.to_frame(), expected.to_frame())

    @invariant()
    def the_screen_shows_that_report(self):
        explorer = self.explorer
        assert (explorer.replay or explorer.report).summary in user.words(explorer)
        if explorer.replay is None:
            assert len(user.mark(explorer, "outliers").x) == np.sum(explorer.report.is_outlier)
        # Only a refusal may reach the banner, and any other error is named by its class.
        assert "Error" not in explorer.error

    @invariant()
    def no_redraw_writes_to_the_state(self):
        assert self.written_by_a_redraw == []

    @invariant()
    def no_decision_is_lost(self):
        assert self.explorer.review.to_frame().T.to_dict("list") == self.decisions[-1]

    def teardown(self):
        self.explorer.close()
        assert user.open_widgets() <= self.widgets_before


TestSession = Session.TestCase
TestSession.settings = settings(
    max_examples=8,
    stateful_step_count=25,
    derandomize=True,
    # Shrinking a failure takes minutes, and the steps are printed without it.
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
