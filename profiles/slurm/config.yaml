# Account, partitions, QoS, GPU type and the longest wall time are under `slurm:` in your overlay,
# not here: a flag such as --default-resources would replace a profile's whole block.
executor: slurm
jobs: 100 # the most jobs in the queue at once; --jobs overrides it
local-cores: 2
slurm-status-command: squeue # the default, sacct, hangs without accounting and after scancel
retries: 3
keep-going: true
ignore-incomplete: true
rerun-triggers: [mtime]
nolock: true # cmcs holds a lock of its own, which a killed controller does not leave behind
latency-wait: 60
scheduler: greedy
