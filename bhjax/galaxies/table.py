"""Galaxy tables from files and from Python, checked for the usual mistakes of units."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bhjax import tables
from bhjax.batching import is_traced
from bhjax.errors import InputError, require_within
from bhjax.galaxies.columns import UNITS
from bhjax.storage import PathLike
from bhjax.tables import Columns, Table
from bhjax.tables.table import plain_name

DEFAULT_EFFICIENCY = 0.1  # radiative, where nothing states one
# A median below this many M☉ is no real mass. Logarithms and units of 1e10 M☉ both are.
_LEAST_MEDIAN = {"bh_mass": 12.0, "halo_mass": 1e4}
_LEAST_OTHER_MEDIAN, _GREATEST_MEDIAN = 100.0, 1e17


def is_mass(name: str) -> bool:
    """Say whether a column holds masses in M☉, as one whose name ends in ``_mass`` does."""
    return re.fullmatch(r"(?!log|lg_|ln_|input_|.*(_to_|_over_|_per_))\w+_mass", name) is not None


def never_negative(name: str) -> bool:
    """Say whether a negative value in this column can only be a mistake."""
    return is_mass(name) or name in ("sfr", "bh_mdot", "weight", "stellar_ionizing_rate")


def _check_units(table: Table) -> Table:
    for name in filter(never_negative, table.columns):
        values = table.numbers(name)[:: 1 + len(table) // 100_000]
        values = values[np.isfinite(values) & (values != 0)]
        if len(values) == 0 or np.all(values == values[0]) and values[0] < 0:
            continue  # nothing but a mark for "none", such as −1
        negative = len(np.unique(values[values < 0])) > max(2, 0.2 * len(np.unique(values)))
        median = np.median(values if negative or values.max() < 0 else values[values > 0])
        least = _LEAST_MEDIAN.get(name, _LEAST_OTHER_MEDIAN)
        # A populated table may rightly hold mostly tiny black holes.
        size = values.max() if name == "bh_mass" else median
        if negative or (is_mass(name) and not (least < size and median < _GREATEST_MEDIAN)):
            guess = "logarithms" if negative else "logarithms or code units"
            raise InputError(
                f"{table.origin}: {name} has a median of {median:.3g}, which looks like "
                f"{'grams or kilograms' if median > least else guess}; it must be in "
                f"{UNITS.get(name, 'solMass')}, with no little h"
            )
    return table


def efficiency_of(table: Table, given: float | None = None) -> float | None:
    """Return the radiative efficiency that is given, or else any that the table records."""
    if given is None and "bh_efficiency" in table:
        values = table.numbers("bh_efficiency")
        values = values[np.isfinite(values)]
        if len(values) and values.min() < values.max():
            raise InputError(f"{table.origin}: bh_efficiency must be the same in every row")
        given = values[0] if len(values) else None
    given = table.settings.get("efficiency") if given is None else given
    if given is None:
        return None
    require_within("efficiency", given, 1e-4, 1)
    return float(given)


def _known(features: Iterable[str], columns: Columns) -> dict[str, str | None]:
    """Return our columns and these features. Any name that the user maps may be a feature."""
    names = map(plain_name, (*features, *(columns or ())))
    return {**UNITS, **{name: UNITS.get(name) for name in names}}


def read_table(file: Any, *, columns: Columns = None) -> Table:
    """Read a file, dict, DataFrame or astropy table with a row for each galaxy.

    ``columns`` maps our names to the table's: ``{"stellar_mass": "Mstar [1e10 Msun]"}``.
    """
    return as_table(file, columns=columns)


def read_chunks(
    file: PathLike, size: int, features: Iterable[str] = (), columns: Columns = None
) -> Iterator[Table]:
    """Read a galaxy table ``size`` rows at a time."""
    for chunk in tables.read_chunks(file, _known(features, columns), size, columns):
        # Later rows of a sorted file may all be very small.
        yield chunk if chunk.first_row else _check_units(chunk)


def as_table(galaxies: Any, features: Iterable[str] = (), columns: Columns = None) -> Table:
    """Return a table from one of ours, a file's name, a dict, or a pandas or astropy table."""
    table = tables.read_table(galaxies, _known(features, columns), columns)
    units = {name: UNITS[name] for name in table.columns if UNITS.get(name)}
    return _check_units(replace(table, units=table.units | units))


def traced_apart(galaxies: Any, features: Iterable[str] = ()) -> tuple[Table, dict[str, Any]]:
    """Return a table, and any columns of a dict that JAX is tracing, which are zeros in it."""
    if not isinstance(galaxies, dict):
        return as_table(galaxies, features), {}
    traced = {name: values for name, values in galaxies.items() if is_traced(values)}
    if "redshift" in traced:
        raise InputError("the redshift of a table cannot be traced")
    zeros = {name: np.zeros(values.shape) for name, values in traced.items()}
    return as_table(galaxies | zeros, features), traced
