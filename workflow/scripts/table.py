from cmcs.report.tables import write_table
from cmcs.study.jobs import job

with job() as (plan, name):
    print(write_table(plan, name))
