from cmcs.jobs.job import job
from cmcs.study import state
from cmcs.study.datasets import record_own_datasets
from cmcs.study.results import write_runs_csv

with job() as (plan, _):
    state.remember(plan)
    write_runs_csv(plan)
    record_own_datasets(plan)
