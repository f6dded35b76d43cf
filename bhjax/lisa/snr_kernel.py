"""The signal-to-noise ratio of one binary: ρ² = 4 Σ_{A,E,T} ∫ |Σ_lm h̃_lm|² / S df."""

from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bhjax.binaries import Parameters
from bhjax.fusion import keep, unstored
from bhjax.lisa import interference, quadrature, response, signal
from bhjax.lisa.detector import Instrument
from bhjax.lisa.panel_density import FOR_SNR
from bhjax.waveform.strain import heavier_first


class _Prepared(NamedTuple):
    source: signal.Source
    view: signal.Orientation
    plan: quadrature.Plan


def _prepare(binary: Parameters, instrument: Instrument) -> _Prepared:
    source = signal.source(*heavier_first(*binary[:4]), instrument)
    plan = signal.plan(source, binary.merger_time, instrument, FOR_SNR)
    return _Prepared(source, signal.orientation(binary), plan)


def _power(prepared: _Prepared, instrument: Instrument, panels: Array) -> Array:
    source, view, plan = prepared
    at = signal.sampling(quadrature.nodes(plan, panels, instrument.modes), view, instrument)
    modes = signal.emit(source, at)
    waves = signal.arrive(modes, view, at)

    # Written out mode by mode, all that follows is one loop over the nodes, which stores nothing.
    def strain(mode: int) -> list[Array]:
        wave = jax.tree.map(itemgetter(mode), waves)
        first = response.Complex(*(modes.amplitude[mode] * part for part in wave.first))
        wave, pattern = wave._replace(first=first), view.pattern[:, mode]
        return jax.tree.leaves(signal.receive(wave, pattern, at.gains, unstored)[1])

    terms = keep(interference.power(strain, interference.coherence(modes.time, at.reach)))
    return jnp.dot(np.ones(len(at.frequency)), terms)


def _root(squared: Array, _: Instrument) -> Array:
    heard = squared > 0
    return jnp.where(heard, jnp.sqrt(jnp.where(heard, squared, 1.0)), 0.0)


STAGES = (_prepare, quadrature.integral(_power, lanes=8192, chunks=4), _root)
