from cmcs.report.figures import write_figure
from cmcs.study.jobs import job

with job() as (plan, name):
    write_figure(plan, name)
