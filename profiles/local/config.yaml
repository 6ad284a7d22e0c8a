# A workstation. Each GPU takes compute.runs_per_gpu jobs at a time; without one, each core does.
cores: all
keep-going: true
ignore-incomplete: true
rerun-triggers: [mtime]
nolock: true # cmcs holds a lock of its own, which a killed controller does not leave behind
scheduler: greedy
