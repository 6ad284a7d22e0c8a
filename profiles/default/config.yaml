# Snakemake loads this by itself, over any --profile. So it holds only what suits them all.
rerun-triggers: [mtime] # a file's name holds the hash of its settings, so Snakemake's records add nothing
# Files are written whole or not at all. And if Snakemake reruns a job whose output is `ancient` to
# the next, it skips all that follows, and reports success.
ignore-incomplete: true
rerun-incomplete: true # only so that --report and the like, which do not ignore them, go on
