"""Tables from columns that are already in memory."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from bhjax.errors import InputError
from bhjax.tables.read import read_table
from bhjax.tables.table import Table, own_name


def _column(name: str, values: Any, unit: str | None) -> np.ndarray:
    hidden = np.ma.getmask(values)
    if unit is not None and getattr(values, "unit", None):
        try:
            values = np.asarray(values, np.float64) * values.unit.to(unit)
        except ValueError as error:
            raise InputError(f"{name} is in {values.unit}, and must be in {unit}") from error
    values = np.atleast_1d(np.asarray(values))
    if values.dtype.kind not in "biuf":
        values = values.astype(str).astype(object)
    return (
        np.where(hidden, "" if values.dtype == object else np.nan, values)
        if np.any(hidden)
        else values
    )


def from_columns(given: Any, units: Mapping[str, str | None]) -> Table:
    """Return a table of a dict, a DataFrame or an astropy table. Scalars are repeated.

    A known column that carries a unit is converted to the one in ``units``.
    """
    if not hasattr(given, "keys"):
        raise InputError(f"a table must have named columns, and a {type(given).__name__} has none")
    names = {own_name(str(key), units): key for key in given.keys()}  # noqa: SIM118
    if len(names) < len(given.keys()):
        raise InputError("two columns of the table have the same name")
    columns = {name: _column(name, given[key], units.get(name)) for name, key in names.items()}
    lengths = {len(values) for values in columns.values()}
    if len(lengths - {1}) > 1 or any(values.ndim > 1 for values in columns.values()):
        raise InputError("the columns of the table must have one axis, and one length")
    if min(lengths, default=0) == 0:
        raise InputError("the table has no rows")
    recorded = {
        name: str(unit)
        for name, key in names.items()
        if units.get(name) is None and (unit := getattr(given[key], "unit", None))
    }
    rows = max(lengths)
    return Table(
        {k: v if len(v) == rows else v.repeat(rows) for k, v in columns.items()}, units=recorded
    )


def as_table(given: Any, units: Mapping[str, str | None]) -> Table:
    """Return a table from one of ours, a file's name, or what ``from_columns`` takes."""
    if isinstance(given, str | os.PathLike):
        return read_table(given, units)
    return given if isinstance(given, Table) else from_columns(given, units)
