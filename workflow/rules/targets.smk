# The names that can be asked for, beside `all`, `report` and `check`.

for target in [*PLAN.config.tables, *PLAN.config.figures]:

    rule:
        name:
            target
        input:
            lambda wildcards, name=target: files_of(name),


rule tables:
    input:
        lambda wildcards: files_of(*PLAN.tables, "claims"),


rule figures:
    input:
        lambda wildcards: files_of(*PLAN.figures),


rule data:
    """Fetch and prepare the study's data, and train nothing."""
    input:
        data_of_study,


rule refresh_runs_csv:
    """Snakemake skips `onsuccess`, which writes runs.csv, if it has no job to run."""
    output:
        temp(touch(f"{STUDY}/.refresh")),
    localrule: True
