from cmcs.data import download
from cmcs.jobs.job import job

with job() as (plan, name):
    download(plan.datasets[name], plan.data_dir)
