from cmcs.study.check_job import check_cluster
from cmcs.study.jobs import job

with job() as (plan, _):
    check_cluster(plan)
