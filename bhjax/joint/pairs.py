"""A simulation's list of galaxy mergers, matched to its galaxies."""

from typing import Any, NamedTuple

import numpy as np

from bhjax import tables
from bhjax.binaries import COLUMNS
from bhjax.errors import InputError, require_within
from bhjax.tables import Table

_UNITS = {"id1": "", "id2": "", "id_1": "", "id_2": "", "redshift": "", "weight": "1 / Mpc3"}


class Pairs(NamedTuple):
    """Each merger of two galaxies."""

    table: Table
    members: np.ndarray  # the rows of its galaxies, with shape (2, pairs)
    redshift: np.ndarray
    density: Any  # in comoving Mpc⁻³


def _labels(table: Table, name: str) -> np.ndarray:
    """Return ids as text, in which 7, 7.0 and "7" agree."""
    ids = table[name]
    if ids.dtype.kind == "f":
        exact = ~(np.abs(ids) >= 2**53)
        table.require(name, exact, "an id so long is rounded unless it is stored as an integer")
        whole = ids == np.floor(ids)
        return np.where(
            whole, np.where(whole, ids, 0).astype(np.int64).astype(str), ids.astype(str)
        )
    return ids.astype(str)


def _rows_of(pairs: Table, name: str, galaxies: Table) -> np.ndarray:
    wanted, own = pairs[name], galaxies["id"]
    if not wanted.dtype.kind == own.dtype.kind == "i":
        wanted, own = _labels(pairs, name), _labels(galaxies, "id")
    order = np.argsort(own)
    first, last = (np.searchsorted(own[order], wanted, side) for side in ("left", "right"))
    pairs.require(name, last > first, f"{galaxies.origin} has no galaxy with that id")
    pairs.require(name, last - first == 1, f"{galaxies.origin} has several rows with that id")
    return order[first]


def pair_table(given: Any, columns: tables.Columns = None) -> Table:
    """Return the pairs as a table."""
    return tables.read_table(given, _UNITS, columns)


def read_pairs(given: Any, galaxies: Table, volume: Any) -> Pairs:
    """Take a table with ``id1``, ``id2``, ``redshift`` and, failing a volume, ``weight``."""
    table = pair_table(given)
    names = ("id_1", "id_2") if "id_1" in table else ("id1", "id2")
    table.require_columns([*names, "redshift"])
    galaxies.require_columns(["id"])
    members = np.stack([_rows_of(table, name, galaxies) for name in names])
    table.require(names[1], members[0] != members[1], "a galaxy cannot merge with itself")
    first = np.unique(members.min(0) * len(galaxies) + members.max(0), return_index=True)[1]
    table.require(names[0], np.isin(np.arange(len(table)), first), "that pair is listed before")
    redshift, rule = table.numbers("redshift"), COLUMNS["redshift"]._replace(low=0.0)
    # Simulations write the present as, say, −2e-16.
    redshift = np.where(np.abs(redshift) < 1e-9, 0.0, redshift)
    table.require("redshift", rule.valid(redshift), rule.rule)

    if ("weight" in table) == (volume is not None):
        raise InputError(
            f"{table.origin}: give either the simulation's volume or a column weight, and not both"
        )
    if volume is not None:
        require_within("volume, in comoving Mpc^3,", volume, 1e-6, 1e15)
        return Pairs(table, members, redshift, np.ones(len(table)) / volume)
    weight = table.numbers("weight")
    table.require("weight", np.isfinite(weight) & (weight >= 0), "it must be zero or more")
    return Pairs(table, members, redshift, weight)
