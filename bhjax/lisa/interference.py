"""How far the modes add coherently at a node.

Modes of one order m pass a frequency at nearly the same time, and add. Two orders that pass it a
lag Δt apart beat at 2πΔt radians per hertz. Where that is too fast for the nodes, the true integral
of their cross term is all but zero and the sampled one would be noise, so the term is faded out.

Neighbouring orders have a coherence w, and others the product of those between them. Then order 4
hands w times its strain on to order 3, and orders 3 and 1 do likewise to order 2. The power is the
sum of |strain|² over the four, each times the share 1 − w² that it kept, and is never negative.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import mul
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.fusion import keep, unstored
from bhjax.waveform.multipoles import MODES

_OF_ORDER = {m: [k for k, mode in enumerate(MODES) if mode[1] == m] for m in range(1, 5)}
_HANDED_TO = {4: 3, 3: 2, 1: 2}
Coherence = dict[int, Array]  # of an order with the one that it hands on to


def coherence(time: Float[Array, "6 n"], reach: Float[Array, " n"]) -> Coherence:
    """Return each w, about exp[−(reach · Δt)⁴], from the times of the strongest modes."""
    lags = {m: time[_OF_ORDER[m][0]] - time[_OF_ORDER[to][0]] for m, to in _HANDED_TO.items()}
    return keep({m: jnp.maximum(1 - (lag * reach) ** 4 / 8, 0) ** 8 for m, lag in lags.items()})


def shares(weights: Coherence) -> list[Any]:
    """Return the share of each of the ``sums`` in the power."""
    return [*(1 - weights[m] ** 2 for m in _HANDED_TO), 1.0]


def sums(of_mode: Callable[[int], Any], weights: Coherence, store: Callable = keep) -> list[Any]:
    """Return the four strains, given a pytree for each mode. Each sum goes through ``store``."""
    terms, found = {m: list(map(of_mode, modes)) for m, modes in _OF_ORDER.items()}, []
    for m in (*_HANDED_TO, 2):
        total = jax.tree.map(lambda first, *rest: sum(rest, first), *terms[m])
        found.append(store(total) if len(terms[m]) > 1 else total)
        if m in _HANDED_TO:
            terms[_HANDED_TO[m]].append(jax.tree.map(partial(mul, weights[m]), found[-1]))
    return found


def power(of_mode: Callable[[int], Sequence[Array]], weights: Coherence) -> Float[Array, " n"]:
    """Return the power at each node, given each mode's real components. Nothing is stored."""
    pairs = zip(shares(weights), sums(of_mode, weights, unstored), strict=True)
    return jnp.asarray(sum(share * sum(part * part for part in parts) for share, parts in pairs))


def matrix(weights: Coherence) -> Float[Array, "6 6 n"]:
    """Return the coherence of each pair of modes."""
    pairs = zip(shares(weights), sums(np.eye(6)[:, :, None].__getitem__, weights), strict=True)
    return keep(jnp.asarray(sum(share * each[:, None] * each for share, each in pairs)))
