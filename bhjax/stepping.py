"""A kernel stage that adds up a different number of large steps for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bhjax.fusion import keep

Stage = Callable[[Any, Any], Any]
_UNROLLED = 16  # terms of a row that one pass over the totals adds


def on_cpu() -> bool:
    """Say whether kernels run on the processor, and so want pieces that fit its cache."""
    return jax.default_backend() == "cpu"


@jax.custom_batching.custom_vmap
def _largest_in_batch(count: Array) -> Array:
    return count


@_largest_in_batch.def_vmap
def _largest_in_batch_rule(_size: int, _batched: list[bool], counts: Array) -> tuple[Array, bool]:
    return _largest_in_batch(counts.max(axis=0, initial=0)), False


@dataclass(frozen=True)
class Summed:
    """Σ step(row, shared, i) for i below count(row), which is at most limit(shared).

    ``step`` returns an array of this ``shape``, which must be zero from the count on. A GPU takes
    ``lanes`` steps at once: more are faster, and need more memory.
    """

    step: Callable[[Any, Any, Array], Array]
    count: Callable[[Any], Array]
    limit: Callable[[Any], int]
    shape: tuple[int, ...] = ()
    lanes: int = 4096

    def __call__(self, row: Any, shared: Any) -> Array:
        """Return the sum for one row, in a form that every transformation can pass through.

        Unlike a ``while`` loop this has reverse-mode derivatives, and unlike a plain ``cond`` it
        still saves work under ``vmap``, where it stops at the largest count of the batch.
        """
        zero, needed = jnp.zeros(self.shape), _largest_in_batch(self.count(row))

        @partial(jax.checkpoint, prevent_cse=False)
        def term(index: Array) -> Array:
            return lax.cond(index < needed, partial(self.step, row, shared), lambda _: zero, index)

        indices = np.arange(self.limit(shared), dtype=np.int32)
        return lax.scan(lambda total, index: (total + term(index), None), zero, indices)[0]

    def queued(self, rows: Any, shared: Any, filled: Array, lanes: int) -> Array:
        """Return the sums of the first ``filled`` rows, from one queue of all their steps.

        The queue is taken ``lanes`` steps at a time, so no step is spent on padding or on waiting
        for a longer row. A row's steps are added in order, so its sum is the same to the last bit
        on every run and beside any other rows.
        """
        counts = jax.vmap(self.count)(rows)
        counts = jnp.where(np.arange(len(counts)) < filled, counts, 0)
        ends = jnp.cumsum(counts, dtype=jnp.int32)
        starts = ends - counts

        def work(item: Array) -> tuple[Array, Array]:
            # Past the end of the queue this is a step of the last row beyond its count: zero.
            method = "compare_all" if lanes == 1 else "scan_unrolled"
            passed = jnp.searchsorted(ends, item, "right", method=method)
            owner = jnp.minimum(passed.astype(jnp.uint32), filled - 1)
            row = jax.tree.map(lambda leaf: lax.dynamic_index_in_dim(leaf, owner, 0, False), rows)
            return owner, self.step(row, shared, item - starts[owner])

        def advance(turn: Array, totals: Array) -> Array:
            if lanes == 1:
                owner, term = work(turn)
                return totals.at[owner].add(term)
            items = turn * lanes + jnp.arange(lanes, dtype=jnp.int32)
            terms = keep(jax.vmap(work)(items)[1], everywhere=True)

            # Each row fetches its own terms, since a GPU would scatter them in no fixed order.
            def collect(index: Array, totals: Array) -> Array:
                lane = starts + index - turn * lanes
                present = (index < counts) & (lane >= 0) & (lane < lanes)
                fetched = terms.at[lane].get(mode="clip", wrap_negative_indices=False)
                return totals + jax.vmap(jnp.where, (0, 0, None))(present, fetched, 0.0)

            return lax.fori_loop(0, self.limit(shared), collect, totals, unroll=_UNROLLED)

        turns = (ends[-1] + lanes - 1) // lanes
        return lax.fori_loop(jnp.int32(0), turns, advance, jnp.zeros((len(counts), *self.shape)))


@partial(jax.jit, static_argnums=0)
def run_chunk(stages: tuple[Stage, ...], rows: Any, shared: Any, filled: Any = None) -> Any:
    """Run the stages over one chunk. ``filled`` counts its real rows, if they are concrete."""
    for stage in stages:
        # The steps of a sum are large. A CPU takes them singly, so that they stay in its cache.
        if isinstance(stage, Summed) and filled is not None:
            rows = stage.queued(rows, shared, filled, 1 if on_cpu() else stage.lanes)
        elif isinstance(stage, Summed) and on_cpu():
            rows = lax.map(partial(stage, shared=shared), rows)
        else:
            rows = jax.vmap(stage, (0, None))(rows, shared)
    return rows
