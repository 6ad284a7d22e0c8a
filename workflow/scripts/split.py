from cmcs.jobs.data import split_data
from cmcs.jobs.job import job

with job() as (plan, name):
    split_data(plan, name)
