"""Instrument noise from a table of the user's."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from numpy.typing import ArrayLike

from bhjax.batching import map_rows
from bhjax.binaries import as_columns
from bhjax.constants import SPEED_OF_LIGHT
from bhjax.elementary import log
from bhjax.errors import InputError
from bhjax.lisa import response
from bhjax.lisa.orbit import wave_frame
from bhjax.pytree import pytree
from bhjax.tables import Columns, Table, read_table

_UNITS = {"frequency": "Hz", **dict.fromkeys(["sensitivity", "psd_a", "psd_e", "psd_t"], "1 / Hz")}
_UNUSED = 1e30  # times the noise of A, for a channel that is not given
_Y = np.geomspace(1e-2, 110, 384)


@pytree
@dataclass(frozen=True)
class NoiseCurve:
    """Noise of A, E and T in the convention of ``lisa.noise``, as straight lines in log–log.

    Make one with ``from_columns`` or ``read_noise_curve``. The detector is deaf outside its range.
    """

    log_frequency: Float[Array | np.ndarray, " n"]
    log_psd: Float[Array | np.ndarray, "3 n"]

    @classmethod
    def from_columns(cls, *, arm_length: float = 2.5e9, **columns: ArrayLike) -> "NoiseCurve":
        """Make a curve from ``frequency`` (Hz) and one-sided power spectra (1/Hz) of one kind.

        ``sensitivity`` is the strain noise of A and E together, averaged over sky and
        polarization: on average ρ² = 4 ∫ (|h̃₊|² + |h̃×|²) / sensitivity df. T is then unused.

        ``psd_a``, and optionally ``psd_e`` and ``psd_t``, are the noise of first-generation TDI
        in fractional frequency. E defaults to A, and T to unused.
        """
        if unknown := columns.keys() - _UNITS.keys():
            raise InputError(
                f"the noise curve: {', '.join(unknown)} is not one of {', '.join(_UNITS)}"
            )
        origin = "the noise curve"
        return _from_table(Table(as_columns(columns, _UNITS, origin), origin), arm_length)

    def __call__(self, frequency: Array) -> Float[Array, "3 n"]:
        at = log(frequency)
        return jnp.exp(jnp.stack([jnp.interp(at, self.log_frequency, row) for row in self.log_psd]))


def read_noise_curve(
    file: Any, *, columns: Columns = None, arm_length: float = 2.5e9
) -> NoiseCurve:
    """Read a table with the columns of ``NoiseCurve.from_columns``; ``columns`` maps names."""
    return _from_table(read_table(file, _UNITS, columns), arm_length)


def _power_in_a_and_e(direction: Array, _: None) -> Array:
    """Return Σ |F|² of a linearly polarized wave from one direction, averaged over its angle."""
    gains = response.gains(jnp.asarray(_Y), jnp.asarray(SPEED_OF_LIGHT / np.pi), jnp.ones((3, 1)))
    zero, plus_then_cross = (
        jnp.zeros((2, len(_Y))),
        jnp.diag(jnp.array([1, 1, 2, 2.0]))[:, ::2, None],
    )
    links = response.links(response.incident(wave_frame(*direction), zero, zero, gains), gains)
    real, imag = response.channels(links, plus_then_cross, gains)
    return (jnp.stack([*real[:2], *imag[:2]]) ** 2).sum(axis=(0, 1)) / 2


@cache
def _log_mean_response() -> np.ndarray:
    """Return ln(⟨Σ |F|²⟩ / y²) at each of ``_Y``, averaged over a Fibonacci lattice on the sky."""
    index = np.arange(4096) + 0.5
    sky = np.column_stack([index * np.pi * (3 - 5**0.5), np.arcsin(2 * index / len(index) - 1)])
    return np.log(map_rows([_power_in_a_and_e], sky).mean(axis=0) / _Y**2)


def _from_table(table: Table, arm_length: float) -> NoiseCurve:
    if "frequency" not in table or ("sensitivity" in table) == ("psd_a" in table):
        raise InputError(
            f"{table.origin}: it needs the column frequency, and either sensitivity or psd_a; "
            f"it has {', '.join(table.columns)}"
        )
    given = {name: table.numbers(name) for name in _UNITS if name in table}
    y = np.pi * arm_length / SPEED_OF_LIGHT * given["frequency"]
    # TDI's noise and response vanish together, and near there a table cannot give their ratio.
    used = (y != 0) & ((y < 1) | ~(np.abs(np.sin(2 * y)) < 0.05) | ("sensitivity" in table))
    for name, values in given.items():
        table.require(name, ~used | (np.isfinite(values) & (values > 0)), "it must be positive")
    y, rows = np.unique(np.where(used, y, 0), return_index=True)
    y, rows = y[y > 0], rows[y > 0]
    given = {name: values[rows] for name, values in given.items()}
    if len(y) < 2 or len(y) < used.sum():
        raise InputError(f"{table.origin}: it needs two or more frequencies, and none twice")
    if given["frequency"][0] >= 0.5 or given["frequency"][-1] <= 1e-5:
        raise InputError(f"{table.origin}: no frequency is in LISA's band of 1e-5 to 0.5 Hz")
    a = given.get("sensitivity", given.get("psd_a"))
    if a is None or a.min() > 1e-28:
        raise InputError(f"{table.origin}: these look like amplitudes; give their squares, in 1/Hz")
    if "sensitivity" in given:
        a = a * y**2 * np.exp(np.interp(np.log(y), np.log(_Y), _log_mean_response()))
        psd = np.array([a, a, _UNUSED * a])
    else:
        t = given.get("psd_t", _UNUSED * a) / np.sin(y) ** 2
        psd = np.array([a, given.get("psd_e", a), t]) / (4 * np.sin(2 * y) ** 2)
    return NoiseCurve(np.log(given["frequency"]), np.log(psd))
