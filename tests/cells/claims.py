"""Read a reason or a note as a person would, and check each of its claims against the table.

Only the words are used, never the evidence behind them. A sentence that is not understood fails.
"""

import re

import numpy as np

from .cells_as_read import NUMBER, Cells, last_digit, number, shows

CLAIMS = []
SPAN = rf"(?P<low>{NUMBER})(?: to (?P<high>{NUMBER}))?"
IN_ROWS = r"(?: in (?P<n>[\d,]+) rows?)?"
STATED = rf"(?P<column>COLUMN) is (?P<value>{NUMBER})"
ROWS = r"(?P<trusted>reference )?rows"
TALLY = (
    r"(?P<subject>COLUMN) = (?P<formula>[^;]+?) holds(?P<rounded>, up to rounding,)? in "
    r"(?P<other>the other )?(?P<holding>[\d,]+) (?P<trusted>reference )?rows?"
    r"(?: and fails in (?P<failing>[\d,]+))?"
)
MEANT = r"(?:\. (?P<meant>\S+(?: \S+){0,3}?) would fit)?"


def claim(pattern):
    """Register the check of one kind of sentence. The first that matches is used."""

    def register(check):
        CLAIMS.append((pattern, check))
        return check

    return register


class Reader:
    """Checks texts about the table of `report`, whose reference is described by `trusted`."""

    def __init__(self, frame, report, trusted=None):
        angles = report.table.with_role("angle")
        self.own = Cells(frame, report.is_scored & ~report.is_outlier, angles)
        self.report, self.trusted = report, trusted
        names = {*frame.columns, *(trusted.frame.columns if trusted else ())}
        columns = "(?:" + "|".join(map(re.escape, sorted(names, key=len, reverse=True))) + ")"
        self._claims = [(pattern.replace("COLUMN", columns), check) for pattern, check in CLAIMS]

    def faults(self):
        """Return each reason or note that is not true, with what is wrong."""
        lines = self.report.findings()
        texts = [*zip(lines["reason"], lines["positions"], strict=True)]
        faults = []
        for text, positions in texts + [(str(note), []) for note in self.report.notes]:
            try:
                self.check(text, np.array(positions, dtype=int))
            except AssertionError as error:
                faults.append(f"{positions[:2]} {text}: {str(error).splitlines()[:1]}")
        return faults

    def check(self, text, rows):
        self.rows, self.stated = rows, []
        while text:
            matches = ((re.match(rf"(?:{p})(?:\.? ?$|\. )", text), c) for p, c in self._claims)
            found, check = next(((m, c) for m, c in matches if m), (None, None))
            assert found, f"not understood: {text}"
            check(self, **found.groupdict())
            text = text[found.end() :]

    def cells(self, trusted):
        return self.trusted if trusted else self.own

    def value(self, column, text):
        """Check that every row of the finding has this value, and return it."""
        values = self.own.numbers(column)[self.rows]
        turn = 360 if column in self.own.angles else np.inf
        assert all(shows(text, v) or shows(text, abs(v - turn)) for v in values), f"it is {values}"
        self.stated.append((column, values[0]))
        return values[0]

    def text(self, column, text, n=None):
        """Check that the rows of the finding hold this text, and that there are `n` of them."""
        assert {cell.strip() for cell in self.own.labels(column)[self.rows]} == {text.strip()}
        assert len(self.rows) == number(n or "1"), f"the finding has {len(self.rows)} rows"

    def outside(self, column, value, low, high, side=None):
        own = self.value(column, value)
        assert not self.own.within(column, low, high)[self.rows].any(), "the range has the value"
        if side and column not in self.own.angles:
            assert (own < number(low)) == (side == "low"), "wrong side"


@claim(
    rf"{STATED}; (?:(?P<share>\d+)% of )?(?:ordinary|(?P<trusted>reference)) rows (?:all )?have {SPAN}"
)
def against_all(reader, column, value, share, trusted, low, high):
    reader.outside(column, value, low, high)
    cells = reader.cells(trusted)
    cells.check_range(column, cells.ordinary, low, high, int(share or 100) / 100)


@claim(rf"{STATED}; {ROWS} with (?P<category>COLUMN) = (?P<level>[^;]+?) (?:all )?have {SPAN}")
@claim(rf"{STATED}; (?P<level>[^\W\d][^;]+?) {ROWS} (?:all )?have {SPAN}")
def against_level(reader, column, value, trusted, level, low, high, category=None):
    reader.outside(column, value, low, high)
    cells, errors = reader.cells(trusted), []
    for name in [category] if category else reader.own.frame:
        if reader.own.labels(name)[reader.rows[0]] == level:
            try:
                return cells.check_range(
                    column, cells.ordinary & (cells.labels(name) == level), low, high
                )
            except AssertionError as error:
                errors.append(error)
    raise errors[0] if errors else AssertionError("the row has no such level")


@claim(
    rf"{STATED}, (?P<side>low|high) for its (?P<other>COLUMN) of (?P<own>{NUMBER}); {ROWS} with "
    rf"(?P=other) of (?P<first>{NUMBER})(?: to (?P<last>{NUMBER}))? (?:all )?have {SPAN}"
)
def against_near_rows(reader, column, value, side, other, own, trusted, first, last, low, high):
    reader.value(other, own)
    reader.outside(column, value, low, high, side)
    assert reader.own.within(other, first, last)[reader.rows].all(), "the row is not among them"
    cells = reader.cells(trusted)
    cells.check_range(column, cells.ordinary & cells.within(other, first, last), low, high)


@claim(rf"{STATED}, (?P<side>low|high) for the rest of its row, which suggests {SPAN}")
def against_its_row(reader, column, value, side, low, high):
    reader.outside(column, value, low, high, side)


@claim(rf"With the decimal point moved, (?P<mended>{NUMBER}) would fit")
def moved_point(reader, mended):
    value = reader.stated[-1][1]
    assert any(shows(mended, value * 10.0**places) for places in range(-9, 10) if places)


@claim(r"The two look swapped")
def swapped(reader):
    pair = list(dict.fromkeys(reader.stated))
    values = [value for _, value in pair]
    assert len(set(values)) > 1


@claim(rf"{STATED}{IN_ROWS}; (?:(?P<share>\d+)% of )?other rows have {SPAN}")
def repeated_code(reader, column, value, n, share, low, high):
    reader.outside(column, value, low, high)
    holders = reader.own.numbers(column) == number(value)
    assert holders.sum() == number(n or "1"), f"{holders.sum()} rows have it"
    # Another code of the same column is no value.
    for finding in reader.report.found.listed:
        if finding.kind == "code" and finding.columns == (column,):
            holders[finding.positions] = True
    reader.own.check_range(column, ~holders, low, high, int(share or 100) / 100)


@claim(r"(?P<kind>An outlying|A separate) group of (?P<n>[\d,]+) rows")
def group(reader, kind, n):
    assert len(reader.rows) == number(n)
    assert kind == "A separate" or reader.report.is_outlier[reader.rows].all()


@claim(
    rf"Their (?P<column>COLUMN) is (?P<first>{NUMBER})(?: to (?P<last>{NUMBER}))?; "
    rf"(?:ordinary|(?P<trusted>reference)) rows have {SPAN}"
)
def group_range(reader, column, first, last, trusted, low, high):
    reader.own.check_range(column, reader.rows, first, last)
    cells = reader.cells(trusted)
    others = cells.ordinary.copy()
    others[[] if trusted else reader.rows] = False
    cells.check_range(column, others, low, high)


@claim(
    r'(?P<column>COLUMN) is "(?P<level>.*?)", but (?:all|(?P<agreeing>[\d,]+) of the) (?P<n>[\d,]+) '
    r'(?:other|(?P<trusted>reference)) rows with (?P<witness>COLUMN) = (?P<key>.+?) have "(?P<usual>.*?)"'
)
def label_against_label(reader, column, level, agreeing, n, trusted, witness, key, usual):
    reader.text(column, level)
    reader.text(witness, key)
    cells = reader.cells(trusted)
    others = (cells.labels(witness) == key) & cells.frame[column].notna().to_numpy()
    others[[] if trusted else reader.rows] = False
    n_agreeing = (cells.labels(column)[others] == usual).sum()
    assert (others.sum(), n_agreeing) == (number(n), number(agreeing or n)), (
        others.sum(),
        n_agreeing,
    )


@claim(r'(?P<column>COLUMN) is "(?P<level>.*?)", but its numbers fit "(?P<usual>.*?)"')
def label_against_numbers(reader, column, level, usual):
    reader.text(column, level)
    assert usual != level
    assert usual in set(reader.cells(reader.trusted).labels(column))


@claim(
    rf'(?P<column>COLUMN) is "(?P<level>.*?)"{IN_ROWS}; (?P<others>[\d,]+) (?P<trusted>reference )?'
    r'rows? ha(?:ve|s) "(?P<meant>.*?)"(?P<spaced>, spaced differently)?'
)
def misspelling(reader, column, level, n, others, trusted, meant, spaced):
    reader.text(column, level, n)
    assert (reader.own.labels(column) == level).sum() == len(reader.rows)
    assert (reader.cells(trusted).labels(column) == meant).sum() == number(others)
    assert not spaced or level.replace(" ", "") == meant.replace(" ", "")


@claim(rf'(?P<column>COLUMN) is "(?P<level>.*?)"{IN_ROWS}; no reference row has that')
def new_level(reader, column, level, n):
    reader.text(column, level, n)
    assert level not in set(reader.trusted.labels(column))


@claim(
    rf'(?P<column>COLUMN) is "(?P<word>.*?)"{IN_ROWS}, not a (?:number|compass angle)(?:\. It looks like {NUMBER})?'
)
def word(reader, column, word, n):
    reader.text(column, word, n)
    assert np.isnan(reader.own.numbers(column)[reader.rows]).all()


@claim(
    rf'(?P<column>COLUMN) is "(?P<text>.*?)"{IN_ROWS}, (?:not a date|which is not in the calendar){MEANT}'
)
def no_date(reader, column, text, n, meant):
    reader.text(column, text, n)


@claim(
    rf"(?P<column>COLUMN) is (?P<text>[^;]+?){IN_ROWS}; (?P<others>[\d,]+) other rows have "
    rf"(?P<first>\S+)(?: to (?P<last>\S+?))?{MEANT}"
)
def far_date(reader, column, text, n, others, first, last, meant):
    reader.text(column, text, n)
    labels, moments = reader.own.labels(column), reader.own.moments(column)
    assert {first, last or first} <= set(labels), "no row has that date"
    low, high = (moments[labels == end][0] for end in (first, last or first))
    inside = (moments >= low) & (moments <= high)
    assert inside.sum() == number(others), f"{inside.sum()} do"
    assert not inside[reader.rows].any()


@claim(
    r"(?P<column>COLUMN) is (?P<text>\S+), out of order; the row above has (?P<above>\S+) and the "
    rf"row below (?P<below>\S+?){MEANT}"
)
def out_of_order(reader, column, text, above, below, meant):
    [row] = reader.rows
    assert reader.own.labels(column)[row - 1 : row + 2].tolist() == [above, text, below]
    assert np.prod(np.diff(reader.own.moments(column)[row - 1 : row + 2])) < 0


@claim(
    r"(?P<column>COLUMN) is (?P<text>\S+), (?P<long>long )?(?P<side>before|after) its "
    r"(?P<other>COLUMN) of (?P<own>\S+); that is so in only (?P<k>[\d,]+) of (?P<n>[\d,]+) rows"
    + MEANT
)
def dates_apart(reader, column, text, long, side, other, own, k, n, meant):
    reader.text(column, text)
    reader.text(other, own)
    lags = (reader.own.moments(column) - reader.own.moments(other)) * (1 if side == "after" else -1)
    alike = lags >= lags[reader.rows[0]] if long else lags > 0
    assert lags[reader.rows[0]] > 0
    assert (alike.sum(), np.isfinite(lags).sum()) == (number(k), number(n))


@claim(rf"(?:Except in [^,]+, )?{TALLY}")
def tally(reader, subject, formula, rounded, other, holding, trusted, failing):
    cells = reader.cells(trusted)
    values, expected = cells.numbers(subject), cells.evaluate(formula)
    defined = np.isfinite(values + expected)
    spread = np.ptp(np.quantile(expected[defined], [0.1, 0.9]))
    misses = np.abs(values - expected)[defined]
    slack = 1e-5 * (np.abs(expected[defined]) + spread) + bool(rounded) * (
        0.1 * spread + 0.1 * np.abs(expected[defined])
    )
    n_holding, n_failing = number(holding), number(failing or ("1" if other else "0"))
    assert np.sum(misses <= 1e-12 * spread) <= n_holding <= np.sum(misses <= slack), "holding"
    n_undefined = np.sum(~np.isnan(values) & ~defined)
    assert defined.sum() <= n_holding + n_failing <= defined.sum() + n_undefined, "failing"


@claim(
    rf"{STATED}(?: where its row demands (?P<demanded>{NUMBER})|, which does not agree with its row); "
    rf"{TALLY}(?:\. The fault may instead lie in .+)?"
)
def breach(reader, column, value, demanded, subject, formula, **counts):
    tally(reader, subject, formula, **counts)
    own = reader.value(column, value)
    if demanded:
        assert not shows(demanded, own) or last_digit(demanded) > last_digit(value)
        row = reader.own.frame.iloc[reader.rows].astype(object)
        before, after = Cells(row, None), Cells(row.assign(**{column: number(demanded)}), None)
        misses = [abs(c.numbers(subject) - c.evaluate(formula))[0] for c in (before, after)]
        assert not misses[1] > 0.4 * misses[0], "the demanded value does not mend it"


@claim(rf"{STATED} and (?P<partner>COLUMN) is (?P<second>{NUMBER}), which look swapped; {TALLY}")
def exchange(reader, column, value, partner, second, subject, formula, **counts):
    tally(reader, subject, formula, **counts)
    swap = {partner: reader.value(column, value), column: reader.value(partner, second)}
    row = reader.own.frame.iloc[reader.rows]
    misses = [
        abs(cells.numbers(subject) - cells.evaluate(formula))[0]
        for cells in (Cells(row, None), Cells(row.assign(**swap), None))
    ]
    assert not misses[1] > 0.4 * misses[0], "the exchange does not mend it"


@claim(
    r"(?P<n>[\d,]+) rows? repeats? an earlier row in every column(?: but (?P<but>.+?))?, which "
    r"chance cannot explain: (?P<pairs>.+)"
)
def duplicates(reader, n, but, pairs):
    frame = reader.own.frame.drop(columns=re.split(", | and ", but) if but else [])
    assert len(reader.rows) == number(n)
    assert frame.duplicated().to_numpy()[reader.rows].all()
    for pair in re.findall(r"position (\d+) repeats (\d+)", pairs):
        assert frame.iloc[list(map(int, pair))].duplicated().any()


@claim(
    r"(?P<column>COLUMN) (?:has shifted|seems to have changed unit): the middle half of its values"
    rf"(?: other than (?P<but>{NUMBER}))? is (?P<first>{NUMBER})(?: to (?P<last>{NUMBER}))?, "
    rf"against {SPAN} in the reference(?:\. It would fit if .+)?"
)
def shift(reader, column, but, first, last, low, high):
    for cells, ends in ((reader.own, (first, last or first)), (reader.trusted, (low, high or low))):
        values = cells.numbers(column)
        values = values[~np.isnan(values) & (values != number(but or "nan"))]
        assert all(map(shows, ends, np.quantile(values, [0.25, 0.75], method="nearest")))


@claim(
    rf"No value is out of range by itself; the row combines (?P<values>(?:COLUMN of {NUMBER}(?: with )?)+)"
)
@claim(rf"Its (?P<values>COLUMN of {NUMBER}) is within the usual range, but apart from other rows")
def nothing_out_of_range(reader, values):
    for part in values.split(" with "):
        reader.value(*part.rsplit(" of ", 1))
    cells = reader.cells(reader.trusted)
    for column in set(reader.report.table.columns) - set(cells.angles):
        own, usual = (
            reader.own.numbers(column)[reader.rows[0]],
            cells.numbers(column)[cells.ordinary],
        )
        assert not (own < np.nanmin(usual) or own > np.nanmax(usual)), f"{column} is out of range"


@claim(STATED + IN_ROWS)
def bare_value(reader, column, value, n):
    reader.value(column, value)
    assert len(reader.rows) == number(n or "1")


@claim(
    rf"(?P<column>COLUMN) is heavily tied: (?P<k>[\d,]+) of (?P<n>[\d,]+) rows have (?P<value>{NUMBER})"
)
def ties(reader, column, k, n, value):
    commonest = reader.own.frame[column].value_counts()
    assert (commonest.iloc[0], len(reader.own.frame)) == (number(k), number(n))
    assert shows(value, float(commonest.index[0]))


@claim(r"(?P<n>\d+) more columns have one value in most rows")
def more_ties(reader, n):
    shares = [reader.own.frame[c].value_counts().iloc[0] for c in reader.report.table.columns]
    assert sum(2 * share > len(reader.own.frame) for share in shares) == int(n) + 4


@claim(r"(?P<n>[\d,]+) rows are identical, with (?P<cells>.+)")
def identical(reader, n, cells):
    assert reader.own.frame[reader.report.table.columns].value_counts().iloc[0] == number(n)


@claim(r"(?P<n>[\d,]+) rows? ha(?:s|ve) .+? not scored: .+")
def unscored(reader, n):
    assert np.sum(~reader.report.is_scored) == number(n)


@claim(
    r"(?P<n>[\d,]+) rows whose (?P<column>COLUMN) is (?P<levels>.+?) lie apart from the rest, .+"
)
def own_kind(reader, n, column, levels):
    if not levels.endswith(" more"):
        named = [
            re.search(rf"(^|, | or ){re.escape(str(x))}($|, | or )", levels)
            for x in reader.own.labels(column)
        ]
        assert sum(map(bool, named)) >= number(n)


@claim(r"(?P<names>.+?) (?:is|are) (?P<state>constant|empty) and (?:was|were) set aside")
def set_aside(reader, names, state):
    for name in set(re.split(", | and ", names)) & set(reader.own.frame):
        assert reader.own.frame[name].nunique() == (state == "constant")


@claim(r"(?P<copy>COLUMN) duplicates (?P<column>COLUMN) and was set aside")
def copied_column(reader, copy, column):
    assert np.array_equal(reader.own.numbers(copy), reader.own.numbers(column), equal_nan=True)


@claim(r'(?P<column>COLUMN) gives only a bound, such as "(?P<text>.+?)", in (?P<n>[\d,]+) rows?')
def bounds(reader, column, text, n):
    cells = reader.own.frame[column].astype(str).str.strip()
    assert cells.str.match("[<>≤≥]").sum() == number(n)
    assert text in set(cells)


@claim(r"Used as labels, not measured: (?P<kinds>.+)")
def labels(reader, kinds):
    for names, kind in re.findall(r"(?:^|; )(.+?) \(([\w ]+)\)(?=;|\.?$)", kinds):
        for name in set(re.split(", | and ", names)) & set(reader.own.frame):
            assert name not in reader.report.table.columns
            assert kind != "two values" or reader.own.frame[name].nunique() <= 2


@claim(
    r"It looks like a code for a missing value|Is it a real value, or a code for a missing one\?"
    r"|\d+ more columns? (?:is|are) odd|Lopsided, .+|Extreme values are common .+"
    r"|The clusters were estimated .+|Other columns follow from .+|.+ read as (?:a )?compass angle.+"
    r"|\d+ columns are too many for .+|COLUMN has changed as a whole, .+"
    r"|COLUMN holds text among its numbers: .+"
)
def judgement(reader):
    """These give the method's opinion, or say what it did. They state no fact of the table."""
