"""Joins the processes of a command that a scheduler has started several times."""

import logging
import os
import sys
from pathlib import Path

from bhjax.errors import InputError

SWITCH = "BHJAX_DISTRIBUTED"


def join() -> bool:
    """Meet the other processes if the environment asks for it. Say whether this is the first.

    The others print nothing but their errors. It must be asked for, since the tasks of a job may
    as well run unrelated commands, and would then wait for each other in vain.
    """
    if os.environ.get(SWITCH, "0") in ("", "0"):
        return True
    import jax

    from bhjax import devices

    if not jax.distributed.is_initialized():
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(
                f"{SWITCH} is set, but JAX finds no job to join; use srun or mpirun ({error})"
            ) from error
    if len({tuple(each) for each in devices.exchange(sys.argv[1:])}) > 1:
        raise InputError(f"with {SWITCH} set, every process must run the same command")
    if jax.process_index() > 0:
        sys.stdout = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        logging.getLogger("bhjax").setLevel(logging.ERROR)
    return jax.process_index() == 0
