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
from bhjax.status import Status, describe
from bhjax.tables import Table


def _unstack(row: Array, _: Any) -> Parameters:
    return Parameters(*row)


def run_kernel(
    stages: Any,
    binaries: Binaries,
    detector: Detector | None,
    label: str | None,
    *,
    warn: bool = False,
) -> Any:
    """Return a kernel's result for each binary, and NaN for one that is out of range.

    ``warn`` tells a caller who gets bare arrays that some are NaN, and why.
    """
    (rows, valid), instrument = binaries.kernel_rows(), (detector or Detector()).instrument()
    if warn and not is_traced(valid) and not valid.all():
        status = np.asarray(binaries.status)
        warnings.warn(
            f"NaN for binaries out of range: {describe(status[status > 0])}", stacklevel=3
        )
    if stages is snr_kernel.STAGES and is_traced(rows, instrument):
        return binaries.masked(snr_gradient.traced(rows, instrument), valid)
    # Handing JAX an array takes a tenth as long as a whole ratio, so the columns go as one.
    stacked = namespace(rows).array(rows).T
    return binaries.masked(map_rows([_unstack, *stages], stacked, instrument, label=label), valid)


def band_status(binaries: Binaries, snr: Any) -> Any:
    """Return the binaries' flags, with one more where nothing is heard."""
    return binaries.status | namespace(snr).where(snr == 0, int(Status.OUT_OF_BAND), 0)


def snr(binaries: Binaries, detector: Detector | None = None) -> Float[Array, " n"]:
    """Return the optimal signal-to-noise ratio in A, E and T, with cross terms between modes.

    It is zero for a binary that never enters the band, and NaN for one that is out of range.
    """
    return run_kernel(snr_kernel.STAGES, binaries, detector, "SNR", warn=True)


def snr_table(binaries: Binaries, detector: Detector | None = None) -> Table:
    """Return the rows, in order, with ``snr`` and ``status``."""
    detector = detector or Detector()
    values = run_kernel(snr_kernel.STAGES, binaries, detector, "SNR")
    settings = {"detector": detector.settings(), "cosmology": binaries.known_cosmology().settings()}
    return binaries.table().with_results({"snr": values}, band_status(binaries, values), settings)
