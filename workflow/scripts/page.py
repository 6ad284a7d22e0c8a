from cmcs.report.page import write_report
from cmcs.study.jobs import job

with job() as (plan, _):
    write_report(plan)
    print(f"The figures are in {plan.folder}/figures, and the report is {plan.folder}/report.html")
