"""Reads tables in HDF5: ours, and those of h5py and astropy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np

from bhjax.errors import InputError
from bhjax.storage import open_hdf5, stored_settings
from bhjax.tables.cells import masked_out
from bhjax.tables.layout import astropy_units
from bhjax.tables.table import Table, check_length
from bhjax.tables.units import unit_of

_ASTROPY_META = ".__table_column_meta__"


def _decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "SO":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    return np.array(
        [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values], object
    )


def _members(group: h5py.Group) -> dict[str, Any]:
    return {name: group[name] for name in group if not name.endswith(_ASTROPY_META)}


def _record_units(records: h5py.Dataset, path: Path) -> dict[str, Any]:
    if (meta := records.name + _ASTROPY_META) in records.file:
        return astropy_units(_decoded(records.file[meta][:]).tolist(), str(path))
    if unit_of(records) is None:
        return {}
    listed = np.ravel(records.attrs.get("units", ()))
    if len(listed) != len(records.dtype.names):
        raise InputError(f"{path}: its attribute units must list one for each field of the records")
    return dict(zip(records.dtype.names, _decoded(listed.astype(object)), strict=True))


def _columns(file: h5py.File, path: Path) -> tuple[dict[str, Any], dict[str, Any], int]:
    """Return the columns, still unread, their units and their length."""
    node = file
    while isinstance(node, h5py.Group) and len(members := _members(node)) == 1:
        (node,) = members.values()
    if "pandas_type" in node.attrs or "pandas_type" in node.parent.attrs:
        raise InputError(f"{path}: this is pandas' own layout; save it with to_csv")
    if isinstance(node, h5py.Group):
        sets = {unquote(k): each for k, each in members.items() if getattr(each, "ndim", 0) == 1}
        sizes = {len(each) for each in sets.values()}
        units = {name: unit_of(each) for name, each in sets.items()}
    else:
        fields = (node.ndim == 1 and node.dtype.names) or ()
        sets = {name: node.fields(name) for name in fields if not node.dtype[name].shape}
        sizes, units = {node.size}, _record_units(node, path) if sets else {}
    if not sets or len(sizes) > 1:
        raise InputError(f"{path}: it does not hold named columns that are all of one length")
    return sets, {name: unit for name, unit in units.items() if unit}, sizes.pop()


def read_hdf5(path: Path, size: int | None) -> Iterator[Table]:
    """Read one dataset for each column, or one dataset of records, inside any lone groups."""
    with open_hdf5(path) as file:
        sets, units, count = _columns(file, path)
        size = size or max(check_length(path, count), 1)
        for start in range(0, count, size):
            columns = {name: _decoded(each[start : start + size]) for name, each in sets.items()}
            for name in [name for name in columns if f"{name}.mask" in columns]:  # astropy's
                columns[name] = masked_out(columns[name], columns.pop(f"{name}.mask"))
            yield Table(columns, str(path), settings=stored_settings(file), units=units)
