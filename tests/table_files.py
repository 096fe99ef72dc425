"""Writing a table as a file, and reading it as the command line does."""

import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl

from bayes_compare.data.prepare import prepare_table
from bayes_compare.data.reading.files import read_table
from bayes_compare.data.table import Reading


def read(content, target="y", inputs=(), categories=(), **reading):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, [target], Reading(**reading))
    return prepare_table(table, target, inputs, categories=categories)


def rows(data):
    return np.column_stack([data.inputs, data.target]).tolist()


def column(cells, separator=";", **options):
    """The first input of a table that has these cells."""
    lines = [f"{cell}{separator}{n * n}" for n, cell in enumerate(cells)]
    return read("\n".join([f"x{separator}y", *lines]), **options)


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()
