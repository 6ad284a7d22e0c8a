from cmcs.jobs.job import job
from cmcs.report.tables.write import write_table

with job() as (plan, name):
    print(write_table(plan, name))
