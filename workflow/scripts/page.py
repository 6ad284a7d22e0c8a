from cmcs.report.page import write_report

from cmcs.study.jobs import job

with job() as (plan, _):
    write_report(plan)
