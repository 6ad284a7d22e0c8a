from cmcs.jobs.job import job
from cmcs.jobs.score import score_own_metric

with job() as (plan, name):
    score_own_metric(plan, name)
