"""The file's name in the header, and the panel in which its reading options are chosen."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from ...reading import Preview, TableFile
from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState
from .opener import OpeningState

_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}
_MARKS = {".": "Point (1.5)", ",": "Comma (1,5)"}
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (1252)",
    "cp1250": "Central European (1250)",
    "cp1251": "Cyrillic (1251)",
    "cp1253": "Greek (1253)",
    "cp1254": "Turkish (1254)",
    "cp1255": "Hebrew (1255)",
    "cp1256": "Arabic (1256)",
    "cp1257": "Baltic (1257)",
    "cp1258": "Vietnamese (1258)",
    "cp874": "Thai (874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB18030)",
    "big5": "Chinese (Big5)",
    "cp949": "Korean (949)",
    "mac-roman": "Western (old Mac)",
    "cp850": "Western (DOS)",
}
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS = 40, 30, 60


def _select(action: str, name: str, title: str, labels: Mapping[Any, str], chosen: Any) -> Markup:
    """Return a list to choose from. The handler gets the place of the choice among `labels`."""
    options = [
        tag("option", label, value=place, selected=value == chosen)
        for place, (value, label) in enumerate(labels.items())
    ]
    return tag("select", options, data_change=action, data_value=name, aria_label=title)


class FileLine(View[ExplorerState]):
    """The name of the file, which unfolds its options, and the sheets of a workbook."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(OpeningState)
        super().__init__(state, scheduler, self.own)
        actions: dict[str, Any] = {"reading": self._toggle, "sheet": self._open_sheet}
        self.widget = LiveHtml(scheduler, "nbo-row", "nbo-file", actions=actions)
        self.follow("opened draft question error", self._redraw)

    def _toggle(self, _: str) -> None:
        self.own.draft = None if self.own.draft else self.state.source.origin

    def _open_sheet(self, _: str, text: str) -> None:
        if saved := self.state.source.saved:
            self.own.wanted = replace(saved.file, sheet=saved.sheets[int(text)], header=None)

    def _redraw(self) -> None:
        saved = self.state.source.saved if self.state.has_table else None
        if saved is None:
            self.widget.show()
            return
        name = tag("span.nbo-clip", saved.file.file_name)
        if saved.cells:
            name = button(
                [tag("span.nbo-chevron"), name],
                "reading",
                tooltip=f"See and change how {saved.file.file_name} is read",
                aria_expanded=str(self.own.draft is not None).lower(),
            )
        sheets = {sheet: sheet for sheet in saved.sheets}
        choice = _select("sheet", "", "Sheet", sheets, saved.sheet) if saved.sheet else None
        self.widget.show(name, choice)


class ReadingPanel(View[ExplorerState]):
    """The options for a file, over its first rows as those options would cut them."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(OpeningState)
        super().__init__(state, scheduler, self.own)
        actions: dict[str, Any] = {
            "option": self._choose,
            "header": lambda line: self._revise(header=int(line)),
            "read": lambda _: setattr(self.own, "wanted", self.own.draft),
            "put away": lambda _: setattr(self.own, "draft", None),
        }
        self.widget = LiveHtml(scheduler, actions=actions)
        self.follow("draft preview", self._redraw)

    def _revise(self, **options: Any) -> None:
        if self.own.draft:
            self.own.draft = replace(self.own.draft, **options)

    def _choose(self, name: str, text: str) -> None:
        if self.own.draft and self.own.preview:
            _, labels = self._choices(self.own.draft, self.own.preview)[name]
            anew = {"header": None} if name == "sheet" else {}
            self._revise(**{name: list(labels)[int(text)]}, **anew)

    def _choices(self, file: TableFile, preview: Preview) -> dict[str, tuple[str, dict[Any, str]]]:
        """Return the title of each option, and the label of each value. None leaves it to us."""
        found: dict[str, Any] = dict(preview.found)
        saved = self.state.source.saved if self.state.has_table else None
        if saved and saved.file == file:
            found = {**found, **saved.preview.found}
        lines = range(1, min(len(preview.rows), _SHOWN_ROWS) + 1)
        offered: dict[str, tuple[str, dict[Any, str]]] = {
            "encoding": ("Encoding", _ENCODINGS),
            "separator": ("Separator", _SEPARATORS),
            "decimal": ("Decimal mark", _MARKS),
            "header": ("Header", {0: "None", **{line: f"Line {line}" for line in lines}}),
        }
        if preview.sheets:
            del offered["encoding"], offered["separator"]
            offered = {"sheet": ("Sheet", {name: name for name in preview.sheets}), **offered}
        if found.get("encoding") and file.encoding is None:
            found["encoding"] = codecs.lookup(found["encoding"]).name.removesuffix("-sig")
        choices = {}
        for name, (title, labels) in offered.items():
            given, ours = getattr(file, name), found.get(name)
            if name != "sheet":
                shown = given is None and ours is not None
                labels = {
                    None: f"{labels.get(ours, ours)}, found" if shown else "Automatic",
                    **labels,
                }
                labels.setdefault(given, str(given))
            choices[name] = (title, labels)
        return choices

    def _redraw(self) -> None:
        file, preview = self.own.draft, self.own.preview
        if file is None or preview is None:
            self.widget.show()
            return
        chosen: dict[str, Any] = {**file.options, "sheet": preview.found.get("sheet")}
        fields = [
            tag(
                "label",
                tag("span", title),
                _select("option", name, title, labels, chosen.get(name)),
            )
            for name, (title, labels) in self._choices(file, preview).items()
        ]
        is_open = self.state.has_table and self.state.source.origin == file
        tooltip = f"Read {file.file_name} with these options"
        buttons = [
            button("Read the file", "read", tooltip=tooltip, disabled=is_open),
            button("Close", "put away", tooltip="Leave everything as it is"),
        ]
        bar = tag("div.nbo-reading-options", fields, tag("div.nbo-row", buttons))
        rows = tag("div.nbo-preview.nbo-scroll", _first_rows(preview), tabindex=0)
        self.widget.show(tag("div.nbo-reading", bar, rows, role="group", aria_label=file.file_name))


def _first_rows(preview: Preview) -> Markup:
    if not preview.rows:
        return tag("div.nbo-empty", "These options give no rows.")
    header, rows = preview.found.get("header") or 0, preview.rows[:_SHOWN_ROWS]
    width = min(max(map(len, rows)), _SHOWN_COLUMNS)
    lines = []
    for line, row in enumerate(rows, 1):
        look = ".nbo-heading-line" if line == header else ".nbo-skipped" * (line < header)
        number = button(line, "header", line, tooltip=f"Take the names from line {line}")
        cells = [tag("td", cell[:_SHOWN_CHARACTERS]) for cell in [*row, *[""] * width][:width]]
        lines.append(tag(f"tr{look}", tag("td", number), cells))
    return tag("table", tag("tbody", lines), aria_label="The first lines of the file")
