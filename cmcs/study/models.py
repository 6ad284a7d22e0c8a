"""Build the model of a run."""

from cmcs.data import DatasetInfo
from cmcs.methods import BUILT_IN, Method, Task
from cmcs.methods.own import own_method
from cmcs.networks import Architecture
from cmcs.study.plan import Plan, Run, require_revision


def task_of(run: Run, data: DatasetInfo) -> Task:
    networks = Architecture(
        run.recipe.network,
        data.image_shape,
        sparse_images=run.loss == "bce",
        bf16=run.recipe.precision == "bf16",
    )
    train_rows = data.splits[run.split].train_rows
    return Task(
        networks, run.latent_dim, data.factor_sizes, train_rows, run.loss, data.factor_names
    )


def build_model(plan: Plan, run: Run) -> Method:
    source = plan.methods[run.method].source
    method = own_method(**source.model_dump()) if source else BUILT_IN[run.method]
    if not source:
        require_revision(run.revision, method.revision)
    settings = method.Settings.model_validate(run.settings)
    return method(settings, task_of(run, plan.datasets[run.dataset]))
