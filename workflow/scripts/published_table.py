from cmcs.jobs.job import job
from cmcs.report.tables.write import write_published_table

with job() as (plan, name):
    write_published_table(plan, name)
