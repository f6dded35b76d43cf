"""A survey's binned counts of faint active black holes, and what a population predicts there."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bhjax import tables
from bhjax.errors import InputError, require_within
from bhjax.reionization import History, light, magnitude
from bhjax.tables import Table

BIN_LIMIT = 300
UNITS = {
    "redshift": "",
    "magnitude_low": "mag",
    "magnitude_high": "mag",
    "count": "",
    "volume": "Mpc3",
    "completeness": "",
}
_UNSEEN = 0.5  # rows that an empty bin is taken to hold: the mean under Jeffreys's prior


class Bins(NamedTuple):
    """Bins in absolute magnitude at 1450 Å."""

    table: Table
    redshift: np.ndarray
    bright: np.ndarray
    faint: np.ndarray
    volume: np.ndarray  # comoving Mpc³, times the completeness


class Expected(NamedTuple):
    """The counts in each bin if every black hole of one population were shining."""

    mean: np.ndarray
    covariance: np.ndarray  # of those means, since the trees are few and each fills many bins
    sampled: np.ndarray  # whether any row is in the bin


def read_bins(given: Any, volume: float | None) -> Bins:
    """Take a table with ``redshift``, ``magnitude_low``, ``magnitude_high`` and any ``volume``."""
    table = tables.read_table(given, UNITS)
    table.require_columns(["redshift", "magnitude_low", "magnitude_high"])
    require_within("the number of bins", len(table), 1, BIN_LIMIT)
    if ("volume" in table) == (volume is not None):
        raise InputError(f"{table.origin}: give either the survey's volume or a column volume")
    if volume is not None:
        require_within("volume, in comoving Mpc^3,", volume, 1e-6, 1e15)
    found: dict[str, Any] = {"volume": volume, "completeness": 1.0}
    limits = {"volume": (1e-6, 1e15), "completeness": (1e-9, 1), "redshift": (0, 100)}
    for name, (low, high) in (limits | {n: (-40, 0) for n in UNITS if "magnitude" in n}).items():
        if name in table:
            found[name] = values = table.numbers(name)
            table.require(name, (values >= low) & (values <= high), f"it must be {low} to {high:g}")
    bright, faint = np.sort([found["magnitude_low"], found["magnitude_high"]], axis=0)
    table.require("magnitude_high", faint > bright, "the bin has no width")
    redshift = table.numbers("redshift")
    overlap = (redshift == redshift[:, None]) & (bright < faint[:, None] - 1e-9)
    overlap &= overlap.T
    table.require("magnitude_low", overlap.sum(axis=1) == 1, "it overlaps another bin at that z")
    seen = np.ones(len(table)) * found["volume"] * found["completeness"]
    return Bins(table, redshift, bright, faint, seen)


def expected(bins: Bins, galaxies: Table, history: History) -> Expected:
    """Count the galaxies at the redshifts on either side, and interpolate the logarithm."""
    known = history.redshift
    inside = (bins.redshift >= known[0]) & (bins.redshift <= known[-1])
    bins.table.require("redshift", inside, f"the galaxies span {known[0]:g} to {known[-1]:g}")
    place = np.interp(bins.redshift, known, np.arange(len(known)))
    redshift, weight, rate = (galaxies.numbers(k) for k in ("redshift", "weight", "bh_mdot"))
    groups = np.arange(len(galaxies))
    if "group" in galaxies:
        groups = np.unique(galaxies["group"], return_inverse=True)[1]

    logs, sampled = np.zeros(len(place)), np.zeros(len(place), bool)
    unseen, scatter = np.zeros(len(place)), csr_array((len(place), groups.max() + 1))
    for index, (z, snapshot) in enumerate(history.snapshots.items()):
        share = np.maximum(1 - np.abs(place - index), 0)
        if not share.any():
            continue
        rows = np.flatnonzero((np.abs(redshift - z) < 1e-5) & (weight > 0) & (rate > 0))
        if not len(rows):
            raise InputError(f"{galaxies.origin}: no black hole accretes at z = {z:g}")
        rows = rows[np.argsort(-rate[rows])]
        shine = magnitude(light(rate[rows], snapshot.efficiency, history.spectrum)["uv_luminosity"])
        first, last = np.searchsorted(shine, [bins.bright, bins.faint])
        for k in np.flatnonzero(share):
            own = rows[first[k] : last[k]]
            ghost = 0.0 if len(own) else weight[rows[min(first[k], len(rows) - 1)]]
            total = weight[own].sum() + _UNSEEN * ghost
            logs[k] += share[k] * np.log(total)
            unseen[k] += share[k] ** 2 * _UNSEEN * (ghost / total) ** 2
            parts = (share[k] * weight[own] / total, (np.full(len(own), k), groups[own]))
            scatter += csr_array(parts, scatter.shape)
            sampled[k] |= bool(len(own))
    mean = np.exp(logs) * bins.volume
    relative = (scatter @ scatter.T).toarray() + np.diag(unseen)
    # Few trees leave that matrix with directions of too little variance. So the diagonal grows by
    # the matrix's own relative variance (after Schäfer and Strimmer 2005), which more trees remove.
    inverse = sampled / np.diag(relative)
    doubt = ((inverse @ scatter.power(2)) ** 2).sum() / max(inverse @ relative**2 @ inverse, 1)
    relative *= 1 + doubt * np.eye(len(mean))
    return Expected(mean, np.outer(mean, mean) * relative, sampled)
