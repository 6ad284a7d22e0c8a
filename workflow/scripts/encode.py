from cmcs.jobs.encode import encode_run
from cmcs.jobs.job import job

with job() as (plan, name):
    encode_run(plan, name)
