"""What the explorer keeps in a browser's storage, against a stand-in for that storage."""

import ipywidgets
import pytest

import notebook_outliers as nbo
from notebook_outliers.tables import TableFile
from notebook_outliers.widgets.runtime import BrowserStore

from . import user
from .test_opening import SAVED, choose


class Browser:
    """Answers as static/browser_store.js does, which the browser tests run."""

    def __init__(self, profile):
        self.profile, self.documents = profile, {}

    def answer(self, store, message, buffers):
        found = [
            dict(label)
            for label in reversed(self.documents.values())
            if label["shelf"] == message["shelf"]
            and set(label["tags"]) & set(message["tags"])
            and label["revision"] != message["seen"].get(label["name"])
        ]
        for label in found:
            if (content := label.pop("content")) and label["place"] in message["places"]:
                store._handle_custom_msg({"piece_of": label["name"]}, [memoryview(content)])
                label["parcel"] = label["name"]
        if (write := message["write"]) and not found:
            for name in write["replaces"]:
                self.documents.pop(name, None)
            if buffers:
                label = {**message, **write, "revision": message["request"]}
                self.documents[write["name"]] = label | {"content": buffers[0]}
        answer = {"action": "answer", "value": message["request"], "details": {"found": found}}
        store._handle_custom_msg(answer, [])


class Session:
    """A notebook whose messages reach the browsers when `deliver` is called."""

    def __init__(self, explore, monkeypatch, folder):
        self._explore, self._monkeypatch, self._folder = explore, monkeypatch, folder
        self.home, self.away, self.waiting = Browser("home"), Browser("away"), []
        monkeypatch.setattr(BrowserStore, "tell", lambda *message: self.waiting.append(message))
        self.enter("first.ipynb")

    def enter(self, name):
        (notebook := self._folder / name).touch()
        self._monkeypatch.setenv("JPY_SESSION_NAME", str(notebook))
        return notebook

    def run(self, *arguments, shown_in=None, **options):
        before = user.open_widgets()
        explorer = self._explore(*arguments, **options)
        widgets = [
            ipywidgets.widgets.widget._instances[name] for name in user.open_widgets() - before
        ]
        for store in (widget for widget in widgets if isinstance(widget, BrowserStore)):
            for browser in shown_in or [self.home]:
                store._handle_custom_msg({"action": "hello", "value": browser.profile}, [])
        self.deliver()
        return explorer

    def deliver(self):
        while self.waiting:
            store, message, buffers = self.waiting.pop(0)
            getattr(self, message["profile"]).answer(store, message, buffers)

    def reject(self, explorer, *labels):
        explorer.review.mark("reject", labels=list(labels))
        self.deliver()


@pytest.fixture
def session(explore, monkeypatch, tmp_path):
    return Session(explore, monkeypatch, tmp_path)


@pytest.fixture
def birds(penguins):
    return penguins.iloc[:120, 2:6]


def rejected(explorer):
    return sorted(explorer.review.table.frame.index[explorer.review.positions("reject")])


def test_decisions_come_back_to_their_rows_and_to_no_other_table(session, birds, penguins):
    session.reject(session.run(birds), 17, 100)
    assert rejected(session.run(penguins.iloc[200:, 2:6])) == []
    assert rejected(session.run(birds, review=False)) == []
    assert rejected(session.run(birds.iloc[80::-1])) == [17]
    again = session.run(birds)
    assert rejected(again) == [17, 100]
    assert "Restored · 2 reject · kept in this browser" in user.words(again)
    user.click(again, "afresh")
    user.click(again, "answer", "Clear them")
    session.deliver()
    assert "Restored" not in user.words(session.run(birds))


def test_two_explorers_keep_each_other_s_work_and_removals(session, birds):
    session.reject(first := session.run(birds), 1, 2)
    second = session.run(birds)
    first.review.mark(None, labels=[1])
    session.reject(first, 3)
    session.reject(second, 4)
    assert rejected(session.run(birds)) == [2, 3, 4]


def test_nothing_passes_to_another_person(session, birds, monkeypatch):
    shared = session.run(birds, shown_in=[session.home, session.away])
    session.reject(shared, 17)
    assert "kept in the browser that opened it first" in user.words(shared)
    assert rejected(session.run(birds, shown_in=[session.away])) == []
    monkeypatch.setenv("JUPYTERHUB_USER", "another login")
    assert rejected(session.run(birds)) == []
    monkeypatch.setenv("BINDER_REPO_URL", "a new launch, under a made-up name")
    assert rejected(session.run(birds)) == [17]


def test_a_review_stays_with_its_notebook_and_follows_a_new_name(session, birds):
    first = session.enter("first.ipynb")
    session.reject(session.run(birds), 17)
    session.enter("second.ipynb")
    assert rejected(session.run(birds)) == []
    first.unlink()
    session.enter("renamed.ipynb")
    assert rejected(session.run(birds)) == [17]
    session.enter("third.ipynb")
    assert rejected(session.run(birds)) == []


def test_settings_come_back_unless_the_call_has_changed_them(session, birds, monkeypatch):
    monkeypatch.setattr("notebook_outliers.widgets.reviewing.in_browser.running_cell", lambda: "a")
    explorer = session.run(birds, alpha=0.02, n_clusters=1)
    explorer.scheduler.gesture(explorer.state.methods["clusters"].update)(
        {"alpha": 0.01, "n_clusters": 2}
    )
    session.deliver()
    again = session.run(birds, alpha=0.1, n_clusters=1)
    assert (again.alpha, again.n_clusters) == (0.1, 2)
    assert session.run(birds + 1, n_clusters=1).n_clusters == 1


def test_uploads_come_back_once_they_were_worked_on(session, birds, penguins):
    content = birds.to_csv(index=False).encode()
    user.upload(session.run(), "open", "birds.csv", content)
    session.deliver()
    explorer = session.run()
    assert explorer.table is None
    user.upload(explorer, "open", "birds.csv", content)
    trusted = TableFile(penguins.iloc[:, 2:6].to_csv(index=False).encode(), "all.csv")
    explorer.scheduler.gesture(explorer.state.update)({"reference": trusted})
    session.reject(explorer, 17)
    again = session.run()
    assert (rejected(again), again.reference.name, again.error) == ([17], "all.csv", "")
    assert len(session.run(nbo.datasets.load_mammals()).table) == 62


def test_the_sheet_that_was_chosen_opens_again(session):
    file = SAVED / "quarter.xlsx"
    explorer = session.run(file)
    choose(explorer, "Sheet", "March")
    session.reject(explorer, 5)
    again = session.run(file)
    assert (again.table.saved.sheet, rejected(again)) == ("March", [5])
