"""Named columns in and out of files: the one reader and the one writer."""

from bhjax.tables.convert import as_table, from_columns
from bhjax.tables.read import read_chunks, read_table, same_unit
from bhjax.tables.table import Table
from bhjax.tables.write import check_table_name, write_chunks

__all__ = [
    "Table",
    "as_table",
    "check_table_name",
    "from_columns",
    "read_chunks",
    "read_table",
    "same_unit",
    "write_chunks",
]
