TABLES = {name: f"{STUDY}/tables/{name}.md" for name in PLAN.tables}
FIGURES = {name: f"{STUDY}/figures/{name}.png" for name in PLAN.figures}


for target in [*PLAN.config.tables, *PLAN.config.figures]:

    rule:
        name:
            target
        input:
            # For a target outside the study, the request says what is wrong.
            (TABLES | FIGURES).get(target, inputs_of_aggregate),


rule tables:
    input:
        *TABLES.values(),


rule figures:
    input:
        *FIGURES.values(),


rule report:
    input:
        REPORT,


rule aggregate:
    """Waits for the runs that the requested targets select, and lists every run of the study."""
    input:
        inputs_of_aggregate,
    output:
        runs=f"{STUDY}/runs.csv",
        state=state.path(PLAN),
    log:
        f"{STUDY}/logs/aggregate.log",
    localrule: True
    conda:
        CONDA
    params:
        command=command("aggregate"),
    shell:
        "{params.command} {log:q}"


rule table:
    input:
        rules.aggregate.output,
    output:
        report(f"{STUDY}/tables/{{name}}.csv", caption="../report/table.rst", category="Tables"),
        f"{STUDY}/tables/{{name}}.md",
        f"{STUDY}/tables/{{name}}.tex",
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name="|".join(TABLES) or "$",
    localrule: True
    conda:
        CONDA
    params:
        command=command("table"),
    shell:
        "{params.command} {log:q} {wildcards.name:q}"


rule figure:
    input:
        rules.aggregate.output,
    output:
        report(f"{STUDY}/figures/{{name}}.png", caption="../report/figure.rst", category="Figures"),
        f"{STUDY}/figures/{{name}}.pdf",
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name="|".join(FIGURES) or "$",
    localrule: True
    conda:
        CONDA
    params:
        command=command("figure"),
    shell:
        "{params.command} {log:q} {wildcards.name:q}"


rule page:
    input:
        *TABLES.values(),
        *FIGURES.values(),
    output:
        report(REPORT, caption="../report/report.rst", category="Report"),
    log:
        f"{STUDY}/logs/report.log",
    localrule: True
    conda:
        CONDA
    params:
        command=command("page"),
    shell:
        "{params.command} {log:q}"
