"""What became of each row, as integer flags that add up."""

from enum import IntFlag

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Status", "counts", "names"]


class Status(IntFlag):
    """A malformed or invalid row gives NaN. The others keep their values."""

    OK = 0
    MALFORMED_ROW = 1  # too few or too many cells
    INVALID_MASS = 2
    INVALID_SPIN = 4
    INVALID_DISTANCE = 8  # or redshift
    INVALID_ANGLE_OR_TIME = 16
    OUT_OF_BAND = 32  # the signal-to-noise ratio is zero
    SINGULAR = 64  # some combination of parameters is unmeasured; its error is a lower limit
    INVALID_FEATURE = 128
    EXTRAPOLATED = 256  # some feature is outside what the emulator was trained on
    FEW_PARTICLES = 512  # some features of the galaxy are missing for that reason
    OUTSIDE_MISSION = 1024  # the merger is not within the data; what is heard of the binary counts
    UNCALIBRATED = 2048  # the mass ratio is beyond those that the waveform was fitted to


# Facts about a row that no later command can work out again, and so must pass on.
LASTING = Status.MALFORMED_ROW | Status.FEW_PARTICLES


def _name(value: int) -> str:
    return (Status(value).name or "unknown").lower()


def names(status: ArrayLike) -> NDArray[np.object_]:
    """Return each row's flags in words, such as ``invalid_mass|invalid_spin``."""
    values, index = np.unique(status, return_inverse=True)
    return np.array([_name(int(value)) for value in values], dtype=object)[index]


def counts(status: ArrayLike) -> dict[str, int]:
    """Return how many rows there are with each combination of flags."""
    values, numbers = np.unique(status, return_counts=True)
    return {_name(int(value)): int(n) for value, n in zip(values, numbers, strict=True)}


def describe(status: ArrayLike) -> str:
    """Return the counts in a phrase."""
    return ", ".join(f"{n:,} {name}" for name, n in counts(status).items()) or "no rows"
