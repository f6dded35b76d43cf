"""Runs a kernel, written for one row, over any number of rows.

A kernel is a sequence of stages ``stage(row, shared)``, each taking what the one before returned.
Concrete rows go through in chunks of one fixed size, so a new row count compiles nothing and
memory stays flat. Traced rows go through the same stages inside the caller's transformation.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from threading import Lock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from bhjax import precision  # noqa: F401
from bhjax.progress import track
from bhjax.stepping import Stage, Summed, on_cpu, run_chunk

_CPU_CHUNK, _ACCELERATOR_CHUNK = 128, 2048
_QUEUE_CHUNK = 16384  # rows whose steps share one queue on a GPU
_FEEDERS = 4  # threads that copy to and from a GPU while it computes


def is_traced(*values: Any) -> bool:
    """Say whether any leaf is being transformed by ``jit``, ``grad`` or ``vmap``."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def namespace(*values: Any) -> Any:
    """Return NumPy for concrete values, which need no compilation, and ``jax.numpy`` otherwise."""
    return jnp if is_traced(*values) else np


def cores() -> int:
    """Return the number of processor cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers() -> int:
    """Return into how many parts a job is best split: one for each core, or one for a GPU."""
    return cores() if on_cpu() else 1


def in_threads(work: Callable, pieces: Sequence[Any], label: str | None = None) -> Iterator[Any]:
    """Yield the result for each piece, in order."""
    pool = ThreadPoolExecutor(cores() if on_cpu() else _FEEDERS)
    try:
        yield from track(pool.map(work, pieces), len(pieces), label)
    finally:
        pool.shutdown(cancel_futures=True)  # an interrupt should not wait for the queue


def across(function: Callable, *stacks: Any) -> Any:
    """Map a function over a short first axis inside a kernel, as ``vmap`` does.

    For a GPU the axis is written out. The steps then all have one shape, and XLA makes of them one
    kernel that holds in registers what they share.
    """
    if on_cpu():
        return jax.vmap(function)(*stacks)
    each = (function(*jax.tree.map(itemgetter(k), stacks)) for k in range(_length(stacks)))
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *each)


def _length(rows: Any) -> int:
    return len(jax.tree.leaves(rows)[0])


def _padded(rows: Any, length: int, xp: Any) -> Any:
    """Repeat the last row up to ``length`` rows."""
    if _length(rows) == length:
        return rows
    index = np.minimum(np.arange(length), _length(rows) - 1)
    return jax.tree.map(lambda leaf: xp.asarray(leaf)[index], rows)


def _map_traced(stages: tuple[Stage, ...], rows: Any, shared: Any, size: int) -> Any:
    count = _length(rows)
    if count <= size:
        return run_chunk(stages, rows, shared)
    chunks = -(-count // size)
    size = -(-count // chunks)
    folded = jax.tree.map(
        lambda leaf: leaf.reshape(chunks, size, *leaf.shape[1:]), _padded(rows, chunks * size, jnp)
    )
    step = jax.checkpoint(lambda part: run_chunk(stages, part, shared), prevent_cse=False)
    return jax.tree.map(
        lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:count], lax.map(step, folded)
    )


def map_rows(
    stages: Sequence[Stage],
    rows: Any,
    shared: Any = None,
    *,
    label: str | None = None,
    width: int = 1,
) -> Any:
    """Apply a kernel to a pytree of rows, and return a pytree of rows.

    Every row must be valid input. Concrete rows give NumPy arrays, with a progress bar if there
    is a ``label``. A cheap kernel can ask for ``width`` times as many rows in a chunk.
    """
    stages, count = tuple(stages), _length(rows)
    size = width * (_CPU_CHUNK if on_cpu() else _ACCELERATOR_CHUNK)
    if count == 0:
        shapes = jax.eval_shape(partial(run_chunk, stages), rows, shared)
        return jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
    if is_traced(rows, shared):
        return _map_traced(stages, rows, shared, size)

    if not on_cpu() and any(isinstance(stage, Summed) for stage in stages):
        size = max(size, _QUEUE_CHUNK)  # a queue skips padding, and a long one idles few lanes
    rows = jax.tree.map(np.asarray, rows)

    def run(start: int) -> Any:
        part = jax.tree.map(lambda leaf: leaf[start : start + size], rows)
        filled = _length(part)
        result = run_chunk(stages, _padded(part, size, np), shared, np.uint32(filled))
        return jax.tree.map(lambda leaf: np.asarray(leaf)[:filled], result)

    if count <= size:
        with jax.core.eval_context():  # concrete rows stay concrete inside a caller's jit
            return jax.tree.map(np.array, run(0))

    shared = jax.device_put(shared)
    results, lock = None, Lock()

    def store(start: int) -> None:
        """Each thread copies its own results, since one alone cannot keep up with a GPU."""
        nonlocal results
        part = run(start)
        with lock:
            if results is None:
                results = jax.tree.map(lambda x: np.empty((count, *x.shape[1:]), x.dtype), part)
        for whole, piece in zip(jax.tree.leaves(results), jax.tree.leaves(part), strict=True):
            whole[start : start + size] = piece

    list(in_threads(store, range(0, count, size), label))
    return results
