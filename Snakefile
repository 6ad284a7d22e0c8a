# download → prepare → split → train → encode → metrics → aggregate → tables, figures, report
#
# There is no `configfile:` here: cmcs merges the overlay into config.yaml, and validates both.

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/plan.smk"


rule all:
    input:
        REPORT,


include: "workflow/rules/data.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/report.smk"
