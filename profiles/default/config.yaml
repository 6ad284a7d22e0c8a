# Snakemake loads this by itself, over any --profile. So it holds only what suits them all.
rerun-triggers: [mtime] # a file's name holds the hash of its settings, so Snakemake's records add nothing
rerun-incomplete: true
