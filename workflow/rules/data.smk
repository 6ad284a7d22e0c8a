# `update` stops Snakemake from deleting an output first: another study may just have made it.

DATA = PLAN.data_dir.as_posix()


rule data:
    """Fetch and prepare the study's data, and train nothing."""
    input:
        inputs_of_data,


rule download:
    """A local rule, as compute nodes are often offline."""
    output:
        update(f"{DATA}/raw/{{file}}"),
    log:
        f"{DATA}/logs/download-{{file}}.log",
    retries: 0
    localrule: True
    conda:
        CONDA
    params:
        command=command("download"),
        name=download_name,
    shell:
        "{params.command} {log:q} {params.name:q}"


rule prepare:
    input:
        missing_download,
    output:
        update(f"{DATA}/prepared/{{folder}}/dataset.json"),
    log:
        f"{DATA}/logs/prepare-{{folder}}.log",
    conda:
        CONDA
    resources:
        **cluster_resources("prepare", dataset_name),
    params:
        command=command("prepare"),
        name=dataset_name,
    shell:
        "{params.command} {log:q} {params.name:q}"


rule split:
    input:
        missing_images,
    output:
        update(f"{DATA}/prepared/{{folder}}/splits/{{split}}.npz"),
    log:
        f"{DATA}/logs/split-{{folder}}-{{split}}.log",
    localrule: True
    conda:
        CONDA
    params:
        command=command("split"),
        name=split_name,
    shell:
        "{params.command} {log:q} {params.name:q}"
