from cmcs.data import write_split
from cmcs.jobs.job import job

with job() as (plan, name):
    dataset, split = name.split("/")
    write_split(plan.datasets[dataset], split, plan.data_dir)
