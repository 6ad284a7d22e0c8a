from cmcs.jobs.job import job
from cmcs.jobs.train import train_run

with job() as (plan, name):
    train_run(plan, name)
