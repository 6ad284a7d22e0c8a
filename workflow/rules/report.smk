rule aggregate:
    """All that one output shows, in one file. `begin` has it made again when it is outdated."""
    input:
        lambda wildcards: results_of(wildcards.name),
    output:
        f"{STUDY}/aggregated/{{name}}.json",
    log:
        f"{STUDY}/logs/aggregate-{{name}}.log",
    wildcard_constraints:
        name=one_of(outputs.names(PLAN)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("aggregate", PLAN_FILE),
    shell:
        "{params.script} {log:q} {wildcards.name:q}"


rule table:
    input:
        aggregate=f"{STUDY}/aggregated/{{name}}.json",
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
        aggregate=f"{STUDY}/aggregated/{{name}}.json",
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
        aggregate=f"{STUDY}/aggregated/claims.json",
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


rule draw_scoreboard:
    """Every published cell beside ours."""
    input:
        aggregate=f"{STUDY}/aggregated/scoreboard.json",
    output:
        multiext(f"{STUDY}/tables/scoreboard", ".csv", ".md"),
        multiext(f"{STUDY}/figures/scoreboard", ".png", ".pdf"),
    log:
        f"{STUDY}/logs/scoreboard.log",
    localrule: True
    conda:
        CONDA
    params:
        script=script("scoreboard"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} scoreboard {output:q}"


rule figure:
    input:
        aggregate=f"{STUDY}/aggregated/{{name}}.json",
        pictures=lambda wildcards: NEEDS.pictures(wildcards.name),
    output:
        report(f"{STUDY}/figures/{{name}}.png", caption="../report/figure.rst", category="Figures"),
        f"{STUDY}/figures/{{name}}.pdf",
        [f"{STUDY}/figures/{{name}}{ending}" for ending in outputs.FOR_A_PAPER],
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(figures_to_draw(animated=False)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("figure"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule animated_figure:
    input:
        aggregate=f"{STUDY}/aggregated/{{name}}.json",
        pictures=lambda wildcards: NEEDS.pictures(wildcards.name),
    output:
        report(f"{STUDY}/figures/{{name}}.png", caption="../report/figure.rst", category="Figures"),
        f"{STUDY}/figures/{{name}}.pdf",
        [f"{STUDY}/figures/{{name}}{ending}" for ending in outputs.FOR_A_PAPER],
        f"{STUDY}/figures/{{name}}.gif",
    log:
        f"{STUDY}/logs/{{name}}.log",
    wildcard_constraints:
        name=one_of(figures_to_draw(animated=True)),
    localrule: True
    conda:
        CONDA
    params:
        script=script("figure"),
    shell:
        "{params.script} {input.aggregate:q} {log:q} {wildcards.name:q} {output:q}"


rule page:
    """It follows every other output, so that its small table ends what a run prints."""
    input:
        aggregate=f"{STUDY}/aggregated/report.json",
        others=[outputs.files(PLAN, name)[0] for name in outputs.names(PLAN) if name != "report"],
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


if not (REMAKING.deleting and Path(RUNS_CSV).exists()):

    rule runs_csv:
        """The one writer of runs.csv. It keeps the finished runs that the file already lists."""
        input:
            requested_scores,
        output:
            update(RUNS_CSV),
        log:
            f"{STUDY}/logs/runs_csv.log",
        localrule: True
        conda:
            CONDA
        params:
            script=script("runs_csv", PLAN_FILE),
        shell:
            "{params.script} {log:q}"
