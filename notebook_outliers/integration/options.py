"""The options that the magic and the command share, and what they ask for."""

import argparse
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import notebook_outliers as nbo

if TYPE_CHECKING:
    from ..tables import Table

METHODS = {
    "clusters": "ClusterMahalanobis",
    "threshold": "ThresholdGraph",
    "consensus": "Consensus",
}
DEFAULT_METHOD = "clusters"
_READING = ("separator", "decimal", "encoding", "sheet", "header")
# What a table, a file or a setting can cause. Anything else is a bug, and keeps its traceback.
INPUT_ERRORS = (ValueError, TypeError, OSError, MemoryError)


class OptionError(ValueError):
    """The options themselves are wrong, whatever the table holds."""


class Parser(argparse.ArgumentParser):
    """Raises its errors, so that each caller can show them as one line."""

    def __init__(self, prog: str, **settings: Any) -> None:
        super().__init__(prog, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}. See {self.prog} --help.")

    def add_table_options(self) -> None:
        """Add the options that `Request.of` reads."""
        add = self.add_argument_group("detection").add_argument
        add(
            "-m",
            "--method",
            type=str.lower,
            choices=METHODS,
            default=DEFAULT_METHOD,
            help="ellipses around clusters (default), links between near rows, or both",
        )
        add(
            "-c",
            "--columns",
            nargs="+",
            action="extend",
            metavar="NAME",
            help="the columns to measure (default: all numbers that are not labels)",
        )
        add(
            "--contamination",
            type=_share,
            metavar="SHARE",
            help="flag this share of the rows, such as 0.02 (default: let the method decide)",
        )
        add = self.add_argument_group(
            "reading a file (found from the file by default)"
        ).add_argument
        add("--separator", type=_separator, metavar="CHAR", help="between fields, or 'tab'")
        add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
        add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
        add("--sheet", metavar="NAME", help="the worksheet of an Excel file")
        add("--header", type=int, metavar="ROW", help="the row of column names from 1; 0 for none")


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0
    if not 0 < share <= 0.5:
        raise argparse.ArgumentTypeError(f"give a share above 0 and up to 0.5, not {text!r}")
    return share


def _separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", r"\t") else text


@dataclass(frozen=True)
class Request:
    """How to read a table and what to run on it. The default changes nothing."""

    method: str = DEFAULT_METHOD
    columns: list[str] | None = None
    contamination: float | None = None
    reading: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, options: argparse.Namespace) -> "Request":
        given = vars(options)
        reading = tuple((name, given[name]) for name in _READING if given[name] is not None)
        return cls(options.method, options.columns, options.contamination, reading)

    @property
    def settings(self) -> dict[str, float]:
        """The detector's parameters that were set."""
        return {} if self.contamination is None else {"contamination": self.contamination}

    def detector(self) -> Any:
        return getattr(nbo, METHODS[self.method])(**self.settings)

    def table(self, data: Any) -> "Table":
        """Prepare a DataFrame, an array or the path of a file."""
        from ..tables import TableFile, prepare

        if isinstance(data, str):
            data = TableFile(data, **dict(self.reading))
        elif self.reading:
            raise OptionError(f"--{self.reading[0][0]} applies only to a file.")
        try:
            return prepare(data, self.columns)
        except ValueError:
            # A name may hold a comma, so "a,b" counts as two names only after it failed as one.
            names = [n.strip() for word in self.columns or () for n in word.split(",") if n.strip()]
            if not names or names == self.columns:
                raise
            return prepare(data, names)


def one_line(error: BaseException) -> str:
    """Return an error as one line, with its remedy spelled as an option."""
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = ": ".join(str(part) for part in (error.filename, error.strerror) if part) + "."
    elif isinstance(error, MemoryError):
        text = "There is not enough memory for this table. Pass fewer --columns."
    text = re.sub(rf'\b({"|".join(_READING)})=("[^"]*"|\w+)?( to read_table)?', _as_option, text)
    text = re.sub(r"`columns(=\[\.\.\.\])?`", "--columns", text)
    return " ".join(text.splitlines())


def _as_option(found: re.Match[str]) -> str:
    return f"--{found[1]} {found[2] or ''}".rstrip()
