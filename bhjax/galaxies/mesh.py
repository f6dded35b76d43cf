"""Cloud-in-cell deposit on a periodic mesh.

The sums are kept in slabs along x: one on each of several devices, or many on one CPU, whose cores
then share the work and seldom miss their caches. Particles are sorted by slab on the host. A slab
has a spare plane, for what its particles give to the first plane of the next.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float

from bhjax import devices
from bhjax.batching import in_threads, is_traced, namespace, on_cpu
from bhjax.errors import InputError
from bhjax.fusion import keep
from bhjax.galaxies.cells import CORNERS, aligned, as_points, check_mesh, locate
from bhjax.galaxies.threads import piece_kernel

_BLOCK = 4096  # particles whose weights stay in a CPU's cache until they are scattered
_CPU_CALL, _ACCELERATOR_CALL = 2**15, 2**18  # particles
_CPU_PIECE, _BATCH = 2**17, 2**23  # particles that are sorted together, and scattered together
_CPU_CELLS, _CPU_SLABS = 2**19, 32  # the fewest cells in a slab, and the most slabs
_PAIRS = lax.ScatterDimensionNumbers((1,), (), (0,))
Particles = tuple[Any, Any]  # positions and masses


@partial(piece_kernel, static_argnums=5, donate_argnums=0)
def _scatter(
    sums: Array, positions: Array, masses: Array, first: Array, box_size: Array, size: int
) -> Array:
    """Add particles to the flat sums of a slab, which begins at plane ``first``.

    The last axis has a spare point, so that two neighbours along z are always adjacent and make one
    update. The sums are float64: in float32 a million particles in a cell lose a percent of mass.
    """
    index_type = np.int32 if len(sums) < 2**31 else np.int64
    planes = len(sums) // (size * (size + 1)) - 1

    def add(sums: Array, block: Particles) -> tuple[Array, None]:
        cell, past = locate(block[0], box_size, size)
        cell, past = keep((cell.T.astype(index_type), past.T))
        x, y, z = (jnp.where(CORNERS[i][:, None], past[i], 1 - past[i]) for i in range(3))
        plane = jnp.clip(cell[0] - first, 0, planes - 1)  # padding may lie outside the slab
        row, column = plane + CORNERS[0, ::2, None], cell[1] + CORNERS[1, ::2, None]
        index = (row * size + jnp.where(column == size, 0, column)) * (size + 1) + cell[2]
        index, shares = keep((index.T, (block[1] * x * y * z).T))
        pairs = index.reshape(-1, 1), shares.reshape(-1, 2)
        return lax.scatter_add(sums, *pairs, _PAIRS, mode="promise_in_bounds"), None

    block = _BLOCK if on_cpu() else len(masses)
    return lax.scan(add, sums, (positions.reshape(-1, block, 3), masses.reshape(-1, block)))[0]


def _empty(planes: int, size: int) -> Array:
    return jnp.zeros((planes + 1) * size * (size + 1), np.float64)


def _empty_on(planes: int, size: int, device: Any) -> Array:
    with jax.default_device(device):  # else it is made on the first device, and then moved
        return jax.device_put(_empty(planes, size), device)


def _plane(sums: Array, index: int, size: int) -> Array:
    return lax.dynamic_index_in_dim(sums.reshape(-1, size, size + 1), index, keepdims=False)


@partial(piece_kernel, static_argnums=3)
def _fold(sums: Array, inherited: Array, scale: Array, size: int) -> Array:
    """Return a slab in float32, given the spare plane of the one before."""
    sums = sums.reshape(-1, size, size + 1)[:-1]
    sums = sums + jnp.where(np.arange(len(sums))[:, None, None] == 0, inherited, 0.0)
    spare = jnp.where(np.arange(size) == 0, sums[..., size:], 0.0)
    return ((sums[..., :size] + spare) * scale).astype(np.float32)


_spare_plane = jax.jit(_plane, static_argnums=2)


def _checked(positions: Any, masses: Any, xp: Any) -> Particles:
    positions, masses = as_points("positions", positions), xp.asarray(masses)
    count = len(positions)
    if masses.shape not in ((), (count,)):
        raise InputError(f"masses must be one number or {count}, not of shape {masses.shape}")
    return positions, xp.broadcast_to(masses, count)


def _filled(positions: Any, masses: Any, count: int) -> Particles:
    """Add particles without mass, up to ``count``."""
    xp, spare = namespace(positions, masses), count - len(masses)
    if spare:
        positions = xp.concatenate([positions, np.zeros((spare, 3), positions.dtype)])
        masses = xp.concatenate([masses, np.zeros(spare)])
    return positions, masses.astype(np.float64, copy=False)


def _scale(total: Any, size: int, relative: bool) -> Any:
    if relative and not is_traced(total) and not total > 0:
        raise InputError("an overdensity needs particles whose total mass is positive")
    return np.float64(1) * (size**3 / total if relative else 1)


class _Sums:
    """This process's slabs of a mesh's sums."""

    def __init__(self, box_size: float, size: int) -> None:
        self.box_size, self.size, self.grid = box_size, size, devices.grid(size)
        self.total = 0.0
        self.witness: Any = None  # a particle, by which processes see that they have the same
        if self.grid.size > 1:
            self.planes = size // self.grid.size
            everyone = list(self.grid.devices)
            homes = {everyone.index(each): each for each in self.grid.local_devices}
        else:
            count = int(np.clip(size**3 // _CPU_CELLS, 1, _CPU_SLABS)) if on_cpu() else 1
            self.planes = -(-size // count)
            homes = dict.fromkeys(range(-(-size // self.planes)))
        self.count, self.own = -(-size // self.planes), list(homes)
        made = in_threads(partial(_empty_on, self.planes, size), list(homes.values()))
        self.slabs = dict(zip(homes, made, strict=True))

    def _sorted(self, piece: tuple[int, Any, Any]) -> tuple[float, dict[int, Particles]]:
        """Return the mass of some particles, and those of them that fall in each slab."""
        start, positions, masses = piece
        total = masses.sum(dtype=np.float64)
        if not (np.isfinite(total) and np.isfinite(positions).all()):
            bad = start + np.argmin(np.isfinite(positions).all(1) & np.isfinite(masses))
            raise InputError(f"particle {bad} has a position or mass that is not finite")
        if self.count == 1:
            return total, {0: (positions, masses)}
        slab = locate(positions[:, 0], self.box_size, self.size)[0] // self.planes
        slab = slab.astype(np.min_scalar_type(self.count))
        if (slab[1:] < slab[:-1]).any():
            order = np.argsort(slab, kind="stable")
            slab, positions, masses = (each.take(order, 0) for each in (slab, positions, masses))
        edges = np.searchsorted(slab, np.arange(self.count + 1, dtype=slab.dtype)).tolist()
        runs = {k: slice(edges[k], edges[k + 1]) for k in self.own if edges[k] < edges[k + 1]}
        return total, {k: (positions[run], masses[run]) for k, run in runs.items()}

    def add(self, pieces: list[tuple[int, Any, Any]]) -> None:
        """Add pieces of particles, each with the number of its first."""
        totals, by_slab = zip(*in_threads(self._sorted, pieces), strict=True)
        self.total, self.witness = self.total + sum(totals), pieces[-1][1][-1].copy()
        step = _CPU_CALL if on_cpu() else _ACCELERATOR_CALL

        def scatter(k: int) -> None:
            runs, first = [each[k] for each in by_slab if k in each], np.int32(k * self.planes)
            for call in _regrouped(runs, step):
                self.slabs[k] = _scatter(self.slabs[k], *call, first, self.box_size, self.size)
            self.slabs[k].block_until_ready()

        list(in_threads(scatter, self.own))

    def mesh(self, relative: bool) -> Array:
        """Return the float32 mesh, and give up the sums."""
        size, planes = self.size, self.planes
        spare = {
            (k + 1) % self.count: np.asarray(
                _spare_plane(sums, min(planes, size - k * planes), size)
            )
            for k, sums in self.slabs.items()
        }
        if self.grid.is_multi_process:
            devices.require_same((size, self.box_size, self.total, self.witness))
            foreign = {k: plane for k, plane in spare.items() if k not in self.own}
            for theirs in devices.exchange(foreign):
                spare |= theirs
        scale = _scale(self.total, size, relative)

        def folded(k: int) -> Array:
            return _fold(self.slabs.pop(k), spare[k], scale, size)

        if self.grid.size > 1:
            parts, split = list(map(folded, self.own)), devices.split(self.grid)
            return jax.make_array_from_single_device_arrays((size,) * 3, split, parts)
        if self.count == 1:
            return folded(0)
        whole = aligned((size,) * 3, np.float32)

        def store(k: int) -> None:
            whole[k * planes : (k + 1) * planes] = np.asarray(folded(k))[: size - k * planes]

        list(in_threads(store, self.own))
        return jax.device_put(whole)


def _regrouped(runs: list[Particles], count: int) -> Iterator[Particles]:
    """Yield the particles of runs of any length, exactly ``count`` at a time."""
    waiting: list[Particles] = []
    room = count

    def joined() -> Particles:
        columns = zip(*waiting, strict=True)
        return _filled(*(np.concatenate(x) if len(x) > 1 else x[0] for x in columns), count)

    for positions, masses in runs:
        while len(masses) >= room:
            waiting.append((positions[:room], masses[:room]))
            yield joined()
            positions, masses, waiting, room = positions[room:], masses[room:], [], count
        if len(masses):
            waiting.append((positions, masses))
            room -= len(masses)
    if waiting:
        yield joined()


def deposit_chunks(
    chunks: Iterable[Particles], box_size: Any, size: int, *, relative: bool = False
) -> Float[Array, "size size size"]:
    """Deposit chunks of concrete particles; with ``relative``, in units of the mean cell."""
    check_mesh(size, box_size)
    step = _CPU_PIECE if on_cpu() else _ACCELERATOR_CALL
    pieces = (
        (start, positions[start : start + step], masses[start : start + step])
        for positions, masses in (_checked(*chunk, np) for chunk in chunks)
        for start in range(0, len(masses), step)
    )
    with jax.core.eval_context():  # concrete values stay concrete inside a caller's jit
        sums = _Sums(float(box_size), int(size))
        while batch := list(islice(pieces, _BATCH // step)):
            sums.add(batch)
        return sums.mesh(relative)


def _deposit(positions: Any, box_size: Any, size: int, masses: Any, relative: bool) -> Array:
    if not is_traced(positions, masses, box_size):
        return deposit_chunks([(positions, masses)], box_size, size, relative=relative)
    check_mesh(size, box_size)
    positions, masses = _checked(positions, masses, jnp)
    particles = _filled(positions, masses, _BLOCK * (len(masses) // _BLOCK + 1))
    sums = _scatter(_empty(size, size), *particles, np.int32(0), box_size, size)
    scale = _scale(masses.sum(dtype=np.float64), size, relative)
    return _fold(sums, _plane(sums, size, size), scale, size)


def deposit(
    positions: ArrayLike, box_size: ArrayLike, size: int, masses: ArrayLike = 1.0
) -> Float[Array, "size size size"]:
    """Return the mass at each point of a float32 mesh. Several devices each hold a slab of it.

    Value [i, j, k] sits at (i, j, k) × box_size / size. A particle shares its mass among the eight
    points around it, each taking Π (1 − |distance along an axis| / cell). Positions wrap.
    """
    return _deposit(positions, box_size, size, masses, relative=False)


def overdensity(
    positions: ArrayLike, box_size: ArrayLike, size: int, masses: ArrayLike = 1.0
) -> Float[Array, "size size size"]:
    """Return the ``deposit`` over its mean, ρ/ρ̄."""
    return _deposit(positions, box_size, size, masses, relative=True)
