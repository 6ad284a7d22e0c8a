from cmcs.report.aggregate import report_job
from cmcs.report.page import write_report

with report_job() as (plan, _):
    write_report(plan)
    print(f"The figures are in {plan.folder}/figures, and the report is {plan.folder}/report.html")
