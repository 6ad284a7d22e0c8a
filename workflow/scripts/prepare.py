from cmcs.data import prepare
from cmcs.jobs.job import job

with job() as (plan, name):
    prepare(plan.datasets[name], plan.data_dir)
