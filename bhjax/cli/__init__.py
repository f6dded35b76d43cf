"""The command line. Computing packages load inside the commands, so that help is instant."""

import atexit
import gc
import logging
import signal
import sys

import typer

from bhjax.cli import binaries, faint, features, formation, horizon, joint, mergers
from bhjax.errors import InputError

app = typer.Typer(
    help="How did massive black holes begin? What their mergers and their light say of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    mergers.forecast,
    mergers.infer,
    mergers.study,
    mergers.detect,
    binaries.snr,
    binaries.fisher,
):
    app.command()(_command)
app.command()(horizon.horizon)
for _faint in (faint.train, faint.examine, faint.populate, faint.reionize):
    app.command()(_faint)
for _growth in (joint.paint, joint.joint, formation.grow, formation.demo):
    app.command()(_growth)
for _step in (features.features, features.tidal_slice, features.synthetic_box):
    app.command()(_step)


def _spare_work() -> None:
    """Set what only the owner of a process may, to shorten its start and its end."""
    gc.set_threshold(1_000_000)  # importing and tracing make many objects, and little garbage
    atexit.register(gc.freeze)  # or else Python searches them all again as it exits
    # No command uses ArviZ, which corner would import if it is installed.
    sys.modules.setdefault("arviz", None)  # type: ignore[arg-type]


def main() -> None:
    """Run a command. Bad input ends in one message and exit status 2."""
    _spare_work()
    # Leaving by an exception removes any files that are half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    log = logging.getLogger("bhjax")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="bhjax")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
