from cmcs.jobs.data import download_data
from cmcs.jobs.job import job

with job() as (plan, name):
    download_data(plan, name)
