rule aggregate:
    """All that one target shows, in one file. It removes what the last such file led to."""
    input:
        lambda wildcards: results_of(wildcards.name),
    output:
        f"{STUDY}/aggregated/{{name}}-{{hash}}.json",
    log:
        f"{STUDY}/logs/aggregate-{{name}}-{{hash}}.log",
    wildcard_constraints:
        name=one_of([*PLAN.selected, "claims", "report"]),
    localrule: True
    conda:
        CONDA
    params:
        script=script("aggregate", PLAN_FILE),
    shell:
        "{params.script} {log:q} {output:q}"


rule table:
    input:
        unpack(lambda wildcards: aggregate_of(wildcards.name)),
    output:
        report(f"{STUDY}/tables/{{name}}.csv", caption="../report/table.rst", category="Tables"),
        multiext(f"{STUDY}/tables/{{name}}", ".md", ".tex"),
        f"{STUDY}/tables/{{name}}-bare.tex",
        f"{STUDY}/tables/{{name}}-caption.tex",
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(PLAN.tables),
    localrule: True
    conda:
        CONDA
    params:
        script=script("table"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule published_table:
    """One of the paper's tables, with its values beside ours."""
    input:
        unpack(lambda wildcards: aggregate_of(wildcards.name)),
    output:
        multiext(f"{STUDY}/tables/{{name}}_published", ".csv", ".md", ".tex"),
        f"{STUDY}/tables/{{name}}_published-bare.tex",
        f"{STUDY}/tables/{{name}}_published-caption.tex",
    log:
        f"{STUDY}/logs/{{name}}_published.log",
    wildcard_constraints:
        name=one_of(filter(outputs.paper_table, PLAN.tables)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("published_table"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule claims_table:
    input:
        unpack(lambda wildcards: aggregate_of("claims")),
    output:
        multiext(f"{STUDY}/tables/claims", ".csv", ".md"),
    log:
        f"{STUDY}/logs/claims.log",
    localrule: True
    conda:
        CONDA
    params:
        script=script("claims_table"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} claims {output:q}"


rule figure:
    input:
        unpack(lambda wildcards: aggregate_of(wildcards.name)),
        pictures=lambda wildcards: AGGREGATES.pictures(wildcards.name),
    output:
        report(f"{STUDY}/figures/{{name}}.png", caption="../report/figure.rst", category="Figures"),
        f"{STUDY}/figures/{{name}}.pdf",
        [f"{STUDY}/figures/{{name}}{ending}" for ending in outputs.FOR_A_PAPER],
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(outputs.figures_to_draw(PLAN, animated=False)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("figure"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule animated_figure:
    input:
        unpack(lambda wildcards: aggregate_of(wildcards.name)),
        pictures=lambda wildcards: AGGREGATES.pictures(wildcards.name),
    output:
        report(f"{STUDY}/figures/{{name}}.png", caption="../report/figure.rst", category="Figures"),
        f"{STUDY}/figures/{{name}}.pdf",
        [f"{STUDY}/figures/{{name}}{ending}" for ending in outputs.FOR_A_PAPER],
        f"{STUDY}/figures/{{name}}.gif",
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(outputs.figures_to_draw(PLAN, animated=True)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("figure"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule page:
    input:
        unpack(lambda wildcards: aggregate_of("report")),
        tables=expand(f"{STUDY}/tables/{{name}}.md", name=PLAN.tables),
        figures=expand(f"{STUDY}/figures/{{name}}.png", name=PLAN.figures),
    output:
        report(f"{STUDY}/report.html", caption="../report/report.rst", category="Report"),
    log:
        f"{STUDY}/logs/report.log",
    localrule: True
    conda:
        CONDA
    params:
        script=script("page"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} report {output:q}"


rule runs_csv:
    input:
        scores_of_study,
    output:
        f"{STUDY}/runs.csv",
    log:
        f"{STUDY}/logs/runs_csv.log",
    localrule: True
    conda:
        CONDA
    params:
        script=script("runs_csv", PLAN_FILE),
    shell:
        "{params.script} {log:q}"
