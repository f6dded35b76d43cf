"""Signal-to-noise ratios of many binaries."""

import warnings
from typing import Any

import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.batching import is_traced, map_rows, namespace
from bhjax.binaries import Binaries, Parameters
from bhjax.lisa import snr_gradient, snr_kernel
from bhjax.lisa.detector import Detector
from bhjax.lisa.window import outside_mission
from bhjax.status import Status, describe
from bhjax.tables import Table
from bhjax.waveform.phenom_hm import uncalibrated

_IN_YEARS = "Every merger_time is within seconds of the mission's start. Are they given in years?"


def _unstack(row: Array, _: Any) -> Parameters:
    return Parameters(*row)


def start_note(binaries: Binaries, detector: Detector) -> str | None:
    """Return a sentence about any mergers at time 0, often a placeholder, or times in years."""
    if detector.last_year:
        return None
    times = np.asarray(binaries.merger_time)
    count = np.count_nonzero(times == 0)
    if not count:
        is_in_years = times.size and times.min() > 0 and times.max() <= detector.years
        return _IN_YEARS if is_in_years else None
    return (
        f"A merger_time of 0 is the start of the mission, so no inspiral is heard ({count:,} of "
        f"{len(binaries):,} rows). Give a later time, or none to have one drawn, or ask for "
        "last_year (--last-year)."
    )


def run_kernel(
    stages: Any,
    binaries: Binaries,
    detector: Detector,
    label: str | None,
    *,
    warn: bool = False,
) -> Any:
    """Return a kernel's result for each binary, and NaN for one that is out of range.

    ``warn`` tells a caller who gets bare arrays that some are NaN or have lost their inspiral.
    """
    (rows, valid), instrument = binaries.kernel_rows(), detector.instrument()
    if warn and not is_traced(valid) and not valid.all():
        status = np.asarray(binaries.status)
        warnings.warn(
            f"NaN for binaries out of range: {describe(status[status > 0])}", stacklevel=3
        )
    if (
        warn
        and not is_traced(rows.merger_time, detector.years)
        and (note := start_note(binaries, detector))
    ):
        warnings.warn(note, stacklevel=3)
    if stages is snr_kernel.STAGES and is_traced(rows, instrument):
        return binaries.masked(snr_gradient.traced(rows, instrument), valid)
    # Handing JAX an array takes a tenth as long as a whole ratio, so the columns go as one.
    stacked = namespace(rows).array(rows).T
    return binaries.masked(map_rows([_unstack, *stages], stacked, instrument, label=label), valid)


def observed_status(binaries: Binaries, detector: Detector, snr: Any) -> Any:
    """Return the flags of each bad row, and for the others what limits their results."""
    limits = {
        Status.OUT_OF_BAND: snr == 0,
        Status.OUTSIDE_MISSION: outside_mission(binaries.merger_time, detector),
        Status.UNCALIBRATED: uncalibrated(binaries.mass_1_detector, binaries.mass_2_detector),
    }
    flags = sum(int(flag) * applies for flag, applies in limits.items())
    invalid = binaries.status
    return namespace(invalid, flags).where(invalid == 0, flags, invalid)


def snr(binaries: Binaries, detector: Detector | None = None) -> Float[Array, " n"]:
    """Return the optimal signal-to-noise ratio in A, E and T, with cross terms between modes.

    Only what the detector hears within its mission counts. The ratio is zero for a binary of which
    nothing is heard, and NaN for one that is out of range. ``snr_table`` adds each row's status.
    """
    detector = detector or Detector()
    binaries = binaries.during(detector.years)
    return run_kernel(snr_kernel.STAGES, binaries, detector, "SNR", warn=True)


def snr_table(binaries: Binaries, detector: Detector | None = None) -> Table:
    """Return the rows, in order, with ``snr`` and ``status``."""
    detector = detector or Detector()
    binaries = binaries.during(detector.years)
    values = run_kernel(snr_kernel.STAGES, binaries, detector, "SNR")
    settings = {"detector": detector.settings(), "cosmology": binaries.known_cosmology().settings()}
    status = observed_status(binaries, detector, values)
    return binaries.table().with_results({"snr": values}, status, settings)
