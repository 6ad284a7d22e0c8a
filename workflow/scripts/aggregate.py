from pathlib import Path

from cmcs.jobs.job import job
from cmcs.report.aggregate import write_aggregate

with job() as (plan, output):
    write_aggregate(plan, Path(output))
