"""What the options ask for, as the arguments of `detect` and `explore`."""

import argparse
from dataclasses import dataclass, field, replace
from typing import Any, Self

import notebook_outliers as nbo

from .options import METHODS, OptionError

_READING = ("separator", "decimal", "encoding", "sheet", "header")
_KNOWLEDGE = ("columns", "cells", "by", "ranges", "missing")


@dataclass(frozen=True)
class Analysis:
    """How to read a table and what to run on it. Whatever is left out keeps its default.

    Attributes
    ----------
    detector : str or None
        The name of a detector of this package, which `parameters` are passed to.
    keywords : dict
        The arguments that are plain data, such as `columns` and `ranges`.
    reference : path, table or None
    reading, reference_reading : dict
        The options to read each file with.
    """

    detector: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    keywords: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    reference: Any = None
    reference_reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, options: argparse.Namespace) -> Self:
        given = {name: value for name, value in vars(options).items() if value is not None}
        if "reference_sheet" in given and "reference" not in given:
            raise OptionError("--reference-sheet needs --reference.")
        keywords = {name: given[name] for name in _KNOWLEDGE if name in given}
        if "ranges" in keywords:
            keywords["ranges"] = dict(keywords["ranges"])
        if "missing" in keywords:
            keywords["missing"] = {}
            for name, codes in given["missing"]:
                keywords["missing"].setdefault(name, []).extend(codes)
        reading = {name: given[name] for name in _READING if name in given}
        other_sheet = {"sheet": given["reference_sheet"]} if "reference_sheet" in given else {}
        return cls(
            METHODS.get(options.method),
            {"contamination": given["contamination"]} if "contamination" in given else {},
            keywords,
            reading,
            options.reference,
            reading | other_sheet if "reference" in given else {},
        )

    def naming(self, data: Any) -> Self:
        """Return the analysis with "a,b" as two columns, unless `data` has one of that name."""
        from ..reading import TableFile
        from ..reading.sources import as_frame

        lists = {key: self.keywords[key] for key in ("columns", "by") if key in self.keywords}
        if not any("," in word for words in lists.values() for word in words):
            return self
        frame = data.read() if isinstance(data, TableFile) else as_frame(data)
        known = set(map(str, frame.columns))

        def split(word: str) -> list[str]:
            return [word] if word in known else [n.strip() for n in word.split(",") if n.strip()]

        named = {key: [n for word in words for n in split(word)] for key, words in lists.items()}
        return replace(self, keywords=self.keywords | named)

    @property
    def detector_name(self) -> str | None:
        """The class to make, or None where neither it nor any of its parameters was asked for."""
        return self.detector or (METHODS["clusters"] if self.parameters else None)

    def arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `detect` or `explore`, but for the reading options."""
        from ..reading import with_options

        arguments = dict(self.keywords)
        if self.detector_name:
            arguments["detector"] = getattr(nbo, self.detector_name)(**self.parameters)
        if isinstance(self.reference, str):
            arguments["reference"] = with_options(self.reference, **self.reference_reading)
        elif self.reference is not None:
            arguments["reference"] = self.reference
        return arguments
