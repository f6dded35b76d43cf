"""The data of one event: a binary's strain at the nodes of its Fisher matrix, and any noise."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from bhjax.binaries import Parameters
from bhjax.fusion import keep
from bhjax.lisa import interference, quadrature, signal
from bhjax.lisa.detector import Instrument
from bhjax.lisa.panel_density import FOR_FISHER
from bhjax.waveform.strain import heavier_first

Strain = Float[Array, "2 3 6 n"]  # whitened: real and imaginary parts, by channel, mode and node


class Block(NamedTuple):
    """The data at one block of nodes."""

    at: signal.Sampling
    strain: Strain
    coherence: Float[Array, "6 6 n"]
    noise: Strain


class Injection(NamedTuple):
    """The data. Every binary has room for the same number of blocks, so none compiles again."""

    instrument: Instrument
    view: signal.Orientation
    blocks: Block  # stacked
    used: Array  # how many of them hold nodes


def template(binary: Parameters, instrument: Instrument) -> tuple[Any, signal.Orientation]:
    """Return a binary's source and orientation."""
    return signal.source(*heavier_first(*binary[:4]), instrument), signal.orientation(binary)


def strain_of(source: signal.Source, view: signal.Orientation, at: signal.Sampling) -> tuple:
    """Return the strain, and the times of the modes."""
    modes = signal.emit(source, at)
    unit = signal.receive(signal.arrive(modes, view, at), view.pattern, at.gains)[1]
    parts = [modes.amplitude * part for part in jax.tree.leaves(unit)]
    return keep(jnp.stack(parts)).reshape(2, 3, 6, -1), modes.time


@jax.jit
def inject(binary: Parameters, instrument: Instrument) -> Injection:
    """Return the data of one binary, without noise."""
    source, view = template(binary, instrument)
    plan = signal.plan(source, binary.merger_time, instrument, FOR_FISHER)

    def block(panels: Array) -> Block:
        at = signal.sampling(quadrature.nodes(plan, panels, instrument.modes), view, instrument)
        strain, time = strain_of(source, view, at)
        coherence = interference.matrix(interference.coherence(time, at.reach))
        return Block(at, strain, coherence, jnp.zeros_like(strain))

    blocks = lax.map(
        block, jnp.arange(quadrature.most_panels(instrument)).reshape(-1, quadrature.BLOCK)
    )
    return Injection(instrument, view, blocks, jnp.ceil(plan.panels / quadrature.BLOCK))


def with_noise(injection: Injection, rng: np.random.Generator) -> Injection:
    """Return the data with Gaussian noise, for which (n|a)(n|b) averages to (a|b).

    Modes that beat quickly pick out independent parts of the noise near one node, and modes that
    keep in step pick out the same part: the noise is as correlated between modes as they are.
    """
    blocks = injection.blocks
    variances, axes = np.linalg.eigh(blocks.coherence.transpose(0, 3, 1, 2))
    root = axes * np.sqrt(np.maximum(variances, 0))[..., None, :]
    noise = np.einsum("bnij,bpcjn->bpcin", root, rng.standard_normal(blocks.strain.shape))
    return injection._replace(blocks=blocks._replace(noise=noise))
