"""Tables of labels that a careless reader would change, and the ways in which they are saved."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet

N_ROWS = 120
WORDS = [
    *("NA", "null", "None", "nan", "N/A", "-", "TRUE", "a,b", "a;b", "a|b", "a\tb", 'say "hi"'),
    *(
        '5" nail',
        "two\nlines",
        " padded ",
        "O'Neil",
        "Zoë",
        "Besançon",
        "Nîmes",
        "£5",
        "<r>x</r>",
        "1e5",
    ),
    *("001", "1.10", "3/4", "1-2", "SEPT2", "+44 20 7946 0958", "-5 °C", "#1", "_x000D_"),
]


def _digits(rng, n):
    return "".join(map(str, [rng.integers(1, 10), *rng.integers(10, size=n - 1)]))


LABELS = {
    "order": lambda rng, i: f"{i + 1:03}",
    "zip": lambda rng, i: "02199" if i == 100 else _digits(rng, 5),
    "country": lambda rng, i: str(rng.choice(["NA", "DE", "FR", "NO"])),
    "phone": lambda rng, i: f"+44{_digits(rng, 10)}",
    "section": lambda rng, i: str(rng.choice(["1.1", "1.10", "1.2", "2.1", "2.10"])),
    "account": lambda rng, i: "" if i == 7 else _digits(rng, 18),
    "barcode": lambda rng, i: "" if i == 90 else _digits(rng, 13),
    "serial": lambda rng, i: _digits(rng, 24),
    "diagnosis": lambda rng, i: str(rng.choice(["008.45", "250.0", "250.00", "401", "038.9"])),
    "reference": lambda rng, i: str(rng.choice(["007", "7", "1.10", "1.1", "+4477009001", "NA"])),
    "remark": lambda rng, i: str(rng.choice(WORDS)),
}


def draw(seed, mark):
    """Return rows of text, header first. Line 12 has a mass in another unit."""
    rng = np.random.default_rng(seed)
    names = rng.choice(list(LABELS), size=6, replace=False).tolist()
    rows = [[*names, "mass", "length"]]
    for i in range(N_ROWS):
        mass, length = rng.normal(50, 2) * (1000 if i == 10 else 1), rng.normal(20, 1)
        numbers = [f"{mass:.2f}".replace(".", mark), f"{length:.1f}".replace(".", mark)]
        rows.append([*(LABELS[name](rng, i) for name in names), *numbers])
    return rows


def delimited(rows, separator, encoding="utf-8", line_end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
    return text.getvalue().encode(encoding)


def _typed(rows):
    return [[*(cell or None for cell in row[:-2]), *map(float, row[-2:])] for row in rows[1:]]


def workbook(rows):
    book = openpyxl.Workbook()
    for row in [rows[0], *_typed(rows)]:
        book.active.append([c.replace("_x0", "_x005F_x0") if type(c) is str else c for c in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(rows):
    table = pa.table(list(map(list, zip(*_typed(rows), strict=True))), names=rows[0])
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


# The separator and decimal mark that exports should have, and the file.
FORMATS = {
    "commas": (",", ".", lambda rows: delimited(rows, ",")),
    "all quoted": (",", ".", lambda rows: delimited(rows, ",", quoting=csv.QUOTE_ALL)),
    "quoted decimal commas": (",", ",", lambda rows: delimited(rows, ",")),
    "Excel's semicolons": (";", ",", lambda rows: delimited(rows, ";", "cp1252", "\r\n")),
    "Excel's Unicode text": ("\t", ".", lambda rows: delimited(rows, "\t", "utf-16", "\r\n")),
    "packed bars": ("|", ".", lambda rows: gzip.compress(delimited(rows, "|"))),
    "workbook": (",", ".", workbook),
    "Parquet": (",", ".", parquet),
}
