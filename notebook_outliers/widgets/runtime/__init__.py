"""What every widget is built from: state, rules, views, scheduling and markup."""

from .browser_store import BrowserStore, Kept, Shelf
from .controls import More, auto_slider, bind, checkbox, choice, steps, typed, typed_number
from .lean import lean
from .live_html import ChartFrame, LiveHtml, Scripted, box, script, stylesheet
from .markup import button, file_input, join, menu, segments, tag
from .pacing import FramePacer
from .scheduling import Lane, Scheduler
from .still import display_with_still
from .updates import State, Updates
from .view import Rule, View, close_widgets

__all__ = [
    "BrowserStore",
    "ChartFrame",
    "FramePacer",
    "Kept",
    "Lane",
    "LiveHtml",
    "More",
    "Rule",
    "Scheduler",
    "Scripted",
    "Shelf",
    "State",
    "Updates",
    "View",
    "auto_slider",
    "bind",
    "box",
    "button",
    "checkbox",
    "choice",
    "close_widgets",
    "display_with_still",
    "file_input",
    "join",
    "lean",
    "menu",
    "script",
    "segments",
    "steps",
    "stylesheet",
    "tag",
    "typed",
    "typed_number",
]
