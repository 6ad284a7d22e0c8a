from cmcs.jobs.compare_seeds import compare_seeds
from cmcs.jobs.job import job

with job() as (plan, name):
    compare_seeds(plan, name)
