from cmcs.jobs.check import check_cluster
from cmcs.jobs.job import job

with job() as (plan, _):
    check_cluster(plan)
