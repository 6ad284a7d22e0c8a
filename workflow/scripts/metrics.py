from cmcs.jobs.job import job
from cmcs.jobs.score import score_run

with job() as (plan, name):
    score_run(plan, name)
