"""The gradient of the signal-to-noise ratio in a binary's parameters, from ∂ρ² = 2 (∂h | h).

Reverse mode goes back as far as each mode's channels, for which it needs no sum over nodes, and
forward mode comes from the parameters to meet it. That is ten times faster than reverse mode
throughout, whose many such sums XLA does not vectorize.
"""

from functools import partial
from operator import mul
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Float

from bhjax.batching import map_rows
from bhjax.binaries import Parameters
from bhjax.elementary import safe_root
from bhjax.fusion import keep, keep_value, unstored
from bhjax.lisa import fisher_kernel, interference, quadrature, response, signal, snr_kernel
from bhjax.lisa.coordinates import kernel_step
from bhjax.lisa.detector import Instrument
from bhjax.lisa.fisher_kernel import push
from bhjax.lisa.panel_density import FOR_SNR
from bhjax.lisa.uncertainty import PARAMETERS
from bhjax.waveform.multipoles import ORDER
from bhjax.waveform.phenom_hm import Modes

_TIME = PARAMETERS.index("merger_time")  # it follows the intrinsic parameters
_IS_TIME = np.eye(_TIME + 1)[:, _TIME:]
_DISTANCE = PARAMETERS.index("ln_distance")


class _Prepared(NamedTuple):
    binary: fisher_kernel.Prepared
    source_rates: signal.Source  # in the intrinsic parameters, and then the merger time
    plan: quadrature.Plan
    plan_rates: quadrature.Plan  # the nodes follow the band's edges and the ringdown


def _prepare(binary: Parameters, instrument: Instrument) -> _Prepared:
    p = fisher_kernel.prepare(binary, instrument)
    plan = partial(signal.plan, instrument=instrument, rule=FOR_SNR)
    source_rates = jax.tree.map(
        lambda rates: jnp.concatenate([rates, jnp.zeros_like(rates[:1])]), p.source_rates
    )
    time_rates = _IS_TIME.ravel()
    placed = push(plan, (p.source, binary.merger_time), (source_rates, time_rates))
    return _Prepared(p, source_rates, *placed)


def _inner(first: Any, second: Any) -> Any:
    """Return the sum of the products of two pytrees' leaves."""
    return keep(sum(map(mul, jax.tree.leaves(first), jax.tree.leaves(second))))


def _pulls(modes: Modes, unit: response.Complex, at: signal.Sampling) -> Any:
    """Return the slopes of half the power in the channels, the amplitudes and the times."""
    amplitude, parts = modes.amplitude, jax.tree.leaves(unit)

    def power(weights: interference.Coherence) -> Array:
        return interference.power(lambda k: [amplitude[k] * x[k] for x in parts], weights).sum() / 2

    weights, backward = jax.vjp(partial(interference.coherence, reach=at.reach), modes.time)
    (by_time,), pairs = backward(jax.grad(power)(weights)), interference.matrix(weights)
    mixed = keep(
        jax.tree.map(lambda x: sum(pairs[j] * amplitude[j] * x[j] for j in range(6)), unit)
    )
    return jax.tree.map(partial(mul, amplitude), mixed), _inner(mixed, unit), keep(by_time)


def _total(values: Array) -> Any:
    """Add up all but the last axis, written out so that it runs along the nodes."""
    return sum(values[index] for index in np.ndindex(values.shape[:-1]))


def _slopes(
    turning: bool, row: _Prepared, instrument: Instrument, panels: Array
) -> Float[Array, "11"]:
    """Return one block's part of ½ ∂ρ². Unless ``turning``, the sky and the tilt get zeros."""
    p, place = row.binary, partial(quadrature.nodes, panels=panels, modes=instrument.modes)
    nodes = place(row.plan)
    shifts, growth = keep(push(lambda plan: place(plan)[:2], (row.plan,), (row.plan_rates,))[1])
    at = signal.sampling(nodes, p.view, instrument)
    modes, rates = push(
        lambda source, frequency: signal.emit(source, at._replace(frequency=frequency)),
        (p.source, at.frequency),
        (row.source_rates, shifts),
    )

    def received(frame: Array, time: Array, frequency: Array) -> tuple[list, Any]:
        view = p.view._replace(frame=frame, merger_time=time)
        tuned = signal.sampling(nodes._replace(frequency=frequency), view, instrument)
        wave = signal.arrive(modes, view, tuned)
        return signal.receive(wave, view.pattern, tuned.gains, keep_value)

    def with_slope(frame: Array, time: Array) -> Any:
        along = (jnp.ones_like(at.frequency),)
        return jax.jvp(partial(received, frame, time), (at.frequency,), along)

    # Nested, so that the response is found once. Nothing uses the mixed derivative.
    frame_rates = jnp.concatenate([np.zeros((1, 3, 3)), p.frame_rates])[: 3 if turning else 1]
    ((links, unit), (_, retuned)), ((_, moved), _) = push(
        with_slope, (p.view.frame, p.view.merger_time), (frame_rates, np.eye(len(frame_rates))[0])
    )
    unit = keep(unit)
    by_unit, by_amplitude, by_lag = _pulls(modes, unit, at)
    later, *sky = _inner(by_unit, moved)
    east = north = tilted = turned = jnp.zeros_like(later)
    if turning:
        channels = partial(response.channels, links, gain=at.gains, store=unstored)
        east, north = sky
        tilted, turned = _inner(by_unit, jax.vmap(channels)(p.pattern_rates))
    by_phase = _inner(by_unit, [[-part for part in unit.imag], unit.real])
    power = keep(_total(modes.amplitude * by_amplitude))
    by_frequency = _total(_inner(by_unit, retuned)) + _total(modes.time * by_lag) / at.frequency
    moving = (
        keep(by_frequency) * shifts + keep(power / jnp.maximum(2 * nodes.weight, 1e-60)) * growth
    )
    own = rates.amplitude * by_amplitude + rates.phase * by_phase + rates.time * (later + by_lag)
    extrinsic = [-power, tilted, ORDER * by_phase, east, north, turned]
    slopes = [
        keep(sum(own.swapaxes(0, 1)) + moving + _IS_TIME * keep(_total(later))),
        *(keep(_total(each))[None] for each in extrinsic),
    ]
    return keep(jnp.concatenate(slopes)) @ np.ones(len(power))


def _of_root(slopes: Array, _: Instrument) -> tuple[Array, Array]:
    return safe_root(-slopes[_DISTANCE]), slopes * safe_root(-slopes[_DISTANCE], -1)


# By whether any angle but the phase varies. In a population's gradient none does.
STAGES = {
    turning: (_prepare, quadrature.integral(partial(_slopes, turning), (11,)), _of_root)
    for turning in (False, True)
}


@jax.custom_jvp
def traced(rows: Parameters, instrument: Instrument) -> Array:
    """Return the ratio of each row, for JAX to transform."""
    return map_rows(snr_kernel.STAGES, rows, instrument)


def _traced_jvp(primals: tuple[Any, Any], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    (rows, instrument), (shifts, changes) = primals, tangents
    if _varies(changes):
        # Derivatives in the detector are JAX's own.
        return jax.jvp(lambda *x: map_rows(snr_kernel.STAGES, *x), primals, _filled(tangents))
    angles = shifts.inclination, shifts.ecliptic_longitude, shifts.ecliptic_latitude
    value, slopes = map_rows(STAGES[_varies((*angles, shifts.polarization))], rows, instrument)
    return value, (slopes * kernel_step(rows, _filled(shifts))).sum(axis=1)


def _varies(tangents: Any) -> bool:
    return not all(isinstance(each, SymbolicZero) for each in jax.tree.leaves(tangents))


def _filled(tangents: Any) -> Any:
    """Return tangents with arrays for their symbolic zeros."""

    def fill(tangent: Any) -> Any:
        return (
            np.zeros(tangent.shape, tangent.dtype) if isinstance(tangent, SymbolicZero) else tangent
        )

    return jax.tree.map(fill, tangents)


traced.defjvp(_traced_jvp, symbolic_zeros=True)
