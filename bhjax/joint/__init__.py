"""One population of black holes, seen in gravitational waves and in light.

Each name loads on first use, so that inference does not import the emulator's libraries.
"""

from typing import TYPE_CHECKING

from bhjax.lazy import on_first_use

if TYPE_CHECKING:
    from bhjax.joint.assumptions import Assumptions as Assumptions
    from bhjax.joint.inference import JointPosterior as JointPosterior
    from bhjax.joint.inference import infer as infer
    from bhjax.joint.light import LightData as LightData
    from bhjax.joint.light import light_data as light_data
    from bhjax.joint.light import mock_counts as mock_counts
    from bhjax.joint.model import joint_model as joint_model
    from bhjax.joint.model import light_model as light_model
    from bhjax.joint.observables import Observables as Observables
    from bhjax.joint.observables import predict as predict
    from bhjax.joint.painting import paint as paint

_HOMES = {
    "Assumptions": "assumptions",
    "JointPosterior": "inference",
    "LightData": "light",
    "Observables": "observables",
    "infer": "inference",
    "joint_model": "model",
    "light_data": "light",
    "light_model": "model",
    "mock_counts": "light",
    "paint": "painting",
    "predict": "observables",
}
__all__ = [*_HOMES]
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
