from cmcs.data import download
from cmcs.study.jobs import job

with job() as (plan, name):
    download(plan.datasets[name], plan.data_dir)
