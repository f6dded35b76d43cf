"""The signal-to-noise ratio of one binary: ρ² = 4 Σ_{A,E,T} ∫ |Σ_lm h̃_lm|² / S df."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from bhjax.binaries import Parameters
from bhjax.fusion import keep
from bhjax.lisa import quadrature, signal
from bhjax.lisa.detector import Instrument
from bhjax.waveform.strain import heavier_first


class _Prepared(NamedTuple):
    source: signal.Source
    view: signal.Orientation
    plan: quadrature.Plan


def _prepare(binary: Parameters, instrument: Instrument) -> _Prepared:
    source = signal.source(*heavier_first(*binary[:4]), instrument)
    return _Prepared(source, signal.orientation(binary), signal.plan(source, instrument))


def _power(prepared: _Prepared, instrument: Instrument, panels: Array) -> Array:
    source, view, plan = prepared
    at = signal.sampling(quadrature.nodes(plan, panels, instrument.modes), view, instrument)
    modes = signal.emit(source, at)
    unit = signal.receive(modes, view, at)

    def term(i: int, j: int) -> Array:
        weight = 1 if i == j else 2 * signal.coherence(modes.time[i] - modes.time[j], at)
        overlap = sum(part[channel, i] * part[channel, j] for part in unit for channel in range(3))
        return weight * modes.amplitude[i] * modes.amplitude[j] * overlap

    terms = keep(sum(term(i, j) for i, j in combinations_with_replacement(range(6), 2)))
    return jnp.dot(np.ones(len(at.frequency)), terms)


def _root(squared: Array, _: Instrument) -> Array:
    heard = squared > 0
    return jnp.where(heard, jnp.sqrt(jnp.where(heard, squared, 1.0)), 0.0)


STAGES = (_prepare, quadrature.integral(_power, lanes=8192), _root)
