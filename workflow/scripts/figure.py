from cmcs.jobs.job import job
from cmcs.report.figures.write import write_figure

with job() as (plan, name):
    write_figure(plan, name)
