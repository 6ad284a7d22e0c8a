from cmcs.study.jobs import job
from cmcs.study.model_jobs import train_run

with job() as (plan, name):
    train_run(plan, name)
