from cmcs.jobs.data import measure_blind_predictors
from cmcs.jobs.job import job

with job() as (plan, name):
    measure_blind_predictors(plan, name)
