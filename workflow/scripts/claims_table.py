from cmcs.jobs.job import job
from cmcs.report.claims.verdicts import write_claims

with job() as (plan, _):
    write_claims(plan)
