"""The methods, and what a user's own method builds on."""

from cmcs.data.samplers import Singles
from cmcs.methods.ablations import AblationAdd, AblationGL, AblationSurjective, LabelRegression
from cmcs.methods.base import Batch, Method, ParameterGroup, Task
from cmcs.methods.cmcs_gt import CmcsGT
from cmcs.methods.cmcs_semi import CmcsSemi
from cmcs.methods.cmcs_sp import CmcsSP
from cmcs.methods.vae import VAE, BetaVAE

__all__ = ["VAE", "Batch", "Method", "ParameterGroup", "Singles", "Task"]

BUILT_IN: dict[str, type[Method]] = {
    "beta_vae": BetaVAE,
    "cmcs_gt": CmcsGT,
    "cmcs_sp": CmcsSP,
    "cmcs_semi": CmcsSemi,
    "ablation_gl": AblationGL,
    "ablation_add": AblationAdd,
    "ablation_surjective": AblationSurjective,
    "label_regression": LabelRegression,
}
