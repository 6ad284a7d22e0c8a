# download → prepare → split → train → encode → metrics → aggregate → tables, figures, report
#
# There is no `configfile:` here: cmcs merges the overlay into config.yaml, and validates both.


include: "workflow/Snakefile"


rule all:
    input:
        rules.report.input,
