"""One population of black holes, seen in gravitational waves and in light."""

from bhjax.joint.assumptions import Assumptions
from bhjax.joint.inference import JointPosterior, infer
from bhjax.joint.light import LightData, light_data, mock_counts
from bhjax.joint.model import joint_model, light_model
from bhjax.joint.observables import Observables, predict
from bhjax.joint.painting import paint

__all__ = [
    "Assumptions",
    "JointPosterior",
    "LightData",
    "Observables",
    "infer",
    "joint_model",
    "light_data",
    "light_model",
    "mock_counts",
    "paint",
    "predict",
]
