"""Tables from columns that are already in memory."""

from typing import Any

import numpy as np

from bhjax.errors import InputError
from bhjax.tables.cells import masked_out
from bhjax.tables.table import Table
from bhjax.tables.units import unit_of


def _array(name: str, given: Any) -> np.ndarray:
    try:
        values = np.atleast_1d(np.asarray(given))
    except (TypeError, ValueError) as error:
        raise InputError(f"the table: {name} is not a column of values ({error})") from error
    if values.dtype.kind not in "biuf":
        values = values.astype(str).astype(object)
    return masked_out(values, np.ma.getmask(given))


def from_columns(given: Any) -> Table:
    """Return a dict, DataFrame, record array or astropy table, with its own names and units.

    Scalars are repeated.
    """
    keys = list(given.keys()) if hasattr(given, "keys") else []
    if isinstance(given, np.ndarray):
        keys = list(given.dtype.names or ())
    if not keys:
        raise InputError(f"a table must have named columns; this {type(given).__name__} has none")
    own = {str(key): given[key] for key in keys}
    if len(own) < len(keys):
        raise InputError("two columns of the table have the same name")
    columns = {name: _array(name, values) for name, values in own.items()}
    lengths = {len(values) for values in columns.values()}
    if len(lengths - {1}) > 1 or any(values.ndim > 1 for values in columns.values()):
        raise InputError("the columns of the table must have one axis, and one length")
    if min(lengths) == 0:
        raise InputError("the table has no rows")
    rows = max(lengths)
    return Table(
        {k: v if len(v) == rows else v.repeat(rows) for k, v in columns.items()},
        units={name: unit for name, each in own.items() if (unit := unit_of(each)) is not None},
    )
