# `update` stops Snakemake from deleting an output first: a duplicate job must find it there.

RUN = f"{STUDY}/runs/{{run}}"


rule train:
    """The checkpoint is no declared output, so that it outlives a failed attempt."""
    input:
        inputs_of_train,
    output:
        update(f"{RUN}/weights.npz"),
    log:
        f"{RUN}/train.log",
    group:
        "shared_gpu" if SHARED_GPU else None
    conda:
        CONDA
    threads: COMPUTE.threads
    resources:
        **cluster_resources("train", run_name, gpu=True, shared=SHARED_GPU),
    params:
        command=command("train"),
    shell:
        "{params.command} {log:q} {wildcards.run:q}"


rule encode:
    input:
        inputs_of_encode,
    output:
        codes=update(f"{RUN}/codes-{PLAN.codes_hash}.npz"),
        pictures=update(f"{RUN}/pictures-{PLAN.codes_hash}.npz"),
    log:
        f"{RUN}/encode.log",
    priority: 1
    conda:
        CONDA
    threads: COMPUTE.threads
    resources:
        **cluster_resources("encode", run_name, gpu=True),
    params:
        command=command("encode"),
    shell:
        "{params.command} {log:q} {wildcards.run:q}"


rule metrics:
    input:
        inputs_of_metrics,
    output:
        update(f"{RUN}/scores-{PLAN.scores_hash}.json"),
    log:
        f"{RUN}/metrics.log",
    priority: 1
    conda:
        CONDA
    resources:
        **cluster_resources("metrics", run_name),
    params:
        command=command("metrics"),
    shell:
        "{params.command} {log:q} {wildcards.run:q}"


rule check:
    """One short job that tries what a training needs of a new cluster."""
    log:
        f"{STUDY}/logs/check.log",
    retries: 0
    conda:
        CONDA
    resources:
        **cluster_resources("check", str, gpu=True),
    params:
        command=command("check"),
    shell:
        "{params.command} {log:q}"
