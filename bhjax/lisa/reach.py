"""The horizon: the furthest redshift at which a source is heard.

The ratio need not fall with redshift, since a light binary is also shifted towards the detector's
best frequencies. So a ladder of redshifts is searched first, and the last crossing is then refined.
"""

import warnings
from typing import Any

import numpy as np

from bhjax.batching import is_traced
from bhjax.binaries import EXTRINSIC, Binaries
from bhjax.errors import InputError, require_within
from bhjax.lisa.detector import Detector
from bhjax.lisa.placement import ORIENTATIONS, Sources, isotropic
from bhjax.status import describe

NEAREST = 1e-6  # the redshift of a source 4 kpc away
RUNG = 0.05  # in log₁₀ of the redshifted total mass
_NEARLY_HEARD = 0.8  # of the threshold: such a peak on the ladder may pass it between rungs
_ZOOM = 33  # redshifts across such a peak
_TOLERANCE = 1e-7  # in the logarithm of the ratio
_ROWS = 4096  # searched together


def _bracket(sources: Sources, rows: np.ndarray, threshold: float, furthest: float) -> tuple:
    """Return the last redshift tried at which each row is heard, or zero; and the next one."""
    # Rungs lie at round redshifted masses, where sources of one shape share their ratios.
    log_mass = np.log10(sources.masses[rows].sum(axis=1, keepdims=True))
    rungs = np.floor(log_mass / RUNG) + np.arange(np.ceil(np.log10(1 + furthest) / RUNG) + 2)
    ladder = np.clip(10 ** (RUNG * rungs - log_mass) - 1, NEAREST, furthest)
    ratios = sources.snr(rows[:, None], ladder) / threshold
    low = np.where(ratios >= 1, ladder, 0).max(axis=1)

    # The padding makes the furthest redshift a peak if the ratio rises towards it.
    padded, middle = np.pad(ratios, ((0, 0), (0, 1))), ratios[:, 1:]
    peaks = (middle > padded[:, :-2]) & (middle >= padded[:, 2:]) & (middle > _NEARLY_HEARD)
    owner, rung = np.nonzero(peaks & (ladder[:, 1:] > low[:, None]))
    beyond = ladder[owner, np.minimum(rung + 2, ladder.shape[1] - 1)]
    fine = np.linspace(ladder[owner, rung], beyond, _ZOOM, axis=1)
    heard = sources.snr(rows[owner, None], fine) >= threshold
    np.maximum.at(low, owner, np.where(heard, fine, 0).max(axis=1))
    return low, np.where(ladder > low[:, None], ladder, furthest).min(axis=1)


def _crossing(sources: Sources, rows: np.ndarray, ends: np.ndarray, threshold: float) -> np.ndarray:
    """Return where each ratio meets the threshold between two redshifts: the Illinois method."""

    def excess(which: Any, log_redshift: np.ndarray) -> np.ndarray:
        ratio = sources.snr(rows[which], np.exp(log_redshift)) / threshold
        return np.log(np.maximum(ratio, 1e-3))

    far, best = np.log(ends)
    at_far, at_best = excess(slice(None), np.log(ends))
    while len(k := np.flatnonzero((abs(at_best) > _TOLERANCE) & (abs(best - far) > 1e-12))):
        trial = best[k] - at_best[k] * (best[k] - far[k]) / (at_best[k] - at_far[k])
        at_trial = excess(k, trial)
        crossed = at_trial * at_best[k] < 0
        far[k] = np.where(crossed, best[k], far[k])
        at_far[k] = np.where(crossed, at_best[k], at_far[k] / 2)
        best[k], at_best[k] = trial, at_trial
    return np.exp(best)


def search(sources: Sources, threshold: float, furthest: float) -> np.ndarray:
    """Return each source's horizon; zero if it is never heard, and infinity if at ``furthest``."""
    found = np.zeros(len(sources.masses))
    for rows in np.array_split(np.arange(len(found)), 1 + len(found) // _ROWS):
        low, high = _bracket(sources, rows, threshold, furthest)
        found[rows[low == furthest]] = np.inf
        inside = (low > 0) & (low < furthest)
        ends = np.stack([low[inside], high[inside]])
        found[rows[inside]] = _crossing(sources, rows[inside], ends, threshold)
    return found


def check_search(threshold: float, max_redshift: float, *given: Any) -> None:
    """Refuse what no search can take."""
    if is_traced(threshold, max_redshift, given):
        raise InputError("a horizon is found by a search, which jit, grad and vmap cannot follow")
    require_within("threshold", threshold, 1e-3, 1e12)
    require_within("max_redshift", max_redshift, 1e-3, 1e3)


def horizon(
    binaries: Binaries,
    detector: Detector | None = None,
    *,
    threshold: float = 10.0,
    average: bool = False,
    max_redshift: float = 100.0,
    orientations: int = ORIENTATIONS,
    seed: int = 0,
) -> np.ndarray:
    """Return the furthest redshift at which each binary's ``snr`` reaches the threshold.

    A binary keeps its source-frame masses and spins. It keeps its angles and merger time too, or
    with ``average`` its ratio is the root mean square over ``isotropic(orientations, years,
    seed)``. The result is zero for a binary that is not heard even at a redshift of 1e-6,
    infinite for one that is heard at ``max_redshift``, and NaN for one that is out of range.
    """
    detector = detector or Detector()
    check_search(threshold, max_redshift, binaries, detector)
    binaries = binaries.during(detector.years)
    (rows, valid), cosmology = binaries.kernel_rows(), binaries.known_cosmology()
    if not valid.all():
        status = describe(binaries.status[~valid])
        warnings.warn(f"NaN for binaries out of range: {status}", stacklevel=2)
    growth = 1 + np.asarray(cosmology.redshift(rows.luminosity_distance))
    turns = isotropic(orientations, detector.years, seed) if average else {}
    kept = {k: getattr(rows, k) for k in ("chi_1", "chi_2", *EXTRINSIC) if k not in turns}
    sources = Sources(np.column_stack(rows[:2]) / growth[:, None], kept, turns, detector, cosmology)
    return binaries.masked(search(sources, threshold, max_redshift), valid)
