from cmcs.study.jobs import job
from cmcs.study.scoring_job import score_run

with job() as (plan, name):
    score_run(plan, name)
