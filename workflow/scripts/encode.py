from cmcs.study.jobs import job
from cmcs.study.model_jobs import encode_run

with job() as (plan, name):
    encode_run(plan, name)
