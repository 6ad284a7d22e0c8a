from cmcs.jobs.data import prepare_data
from cmcs.jobs.job import job

with job() as (plan, name):
    prepare_data(plan, name)
