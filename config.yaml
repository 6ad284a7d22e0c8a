# The paper study: every table and figure, at the paper's scale, on the official data.
#
# Leave this file as it is, and put your changes in an overlay:
#     snakemake all --configfile my_study.yaml
# An overlay's mappings are merged into these; its lists and values replace them.
# docs/configuration.md explains each key.

study: paper # results go to results/paper
title: "" # the heading of the report, for a study of your own
targets: null # the tables and figures of the study; null is all those below
reuse: [] # other studies whose finished runs serve this one

datasets: [dsprites, shapes3d, mpi3d] # for each table that names none
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
methods: null # a list keeps only those methods in every table
own_methods: {} # name: path/to/file.py:ClassName
own_networks: {} # name: path/to/file.py
own_metrics: {} # name: path/to/file.py:function
own_codes: {} # name: [a file of codes for each seed], from a model that was trained elsewhere
own_encoders: {} # name: path/to/file.py:function, from a batch of images to codes

data_dir: null # shared by all studies; null is $CMCS_DATA_DIR, or else ./data
data: {} # your own data sets, sub-grids, splits, and files that you already have

# The paper gives no recipe. These are from its authors' other work on the same data sets.
recipes:
  disentanglement:
    network: paper
    steps: { dsprites: 300000, default: 500000 }
    batch_size: 64
    lr: 1e-4
  generalisation:
    network: paper
    steps: 100 epochs
    batch_size: 128
    lr: 5e-4

# Appendix B.4. Each list is tried in every combination with the others.
hyperparameters:
  beta_vae: { beta: [1, 2, 10] }
  beta_tcvae: { beta: [1, 2, 10] }
  factor_vae: { gamma: [10, 20, 40] }
  clg_vae: { lambda_rec: [0.1, 0.2, 0.7] }
  ada_gvae: { beta: 1 }
  vae_maga: { beta: [1, 10] }
  cmcs_gt: { alpha: [100, 1000] }
  cmcs_sp: { alpha: [100, 1000], beta: [1, 2] }
  cmcs_semi: { alpha: 100, beta: 1, lambda_pl: 1, label_ratio: 0.5 } # α and β are our reading
  ablation_gl: { alpha: [100, 1000] }
  ablation_add: { alpha: [100, 1000] }
  ablation_surjective: { alpha: [100, 1000] }
  label_regression: { alpha: [100, 1000] } # our control; see workflow/studies/controls.yaml
  homomorphism_ae: { representation: [learned, rotations] } # its source's, and the paper's SO(2)

# A table selects runs, so tables that need the same run share it. `like` inherits a selection.
# As in the paper, each cell of these tables shows the setting with the best score in that cell. That
# chooses on held-out rows, so each table asks for it by name, and `like` does not pass it on.
tables:
  table1:
    title: Combinatorial generalisation
    select_on: reported
    layout: generalisation
    recipe: generalisation
    splits: [r2e, r2r]
    methods: [beta_vae, beta_tcvae, vae_maga, cmcs_sp, cmcs_gt, own]
    max_seeds: 3
    hyperparameters: # appendix B.3
      cmcs_gt: { gamma: [1, 10], lambda_de: [0, 1] }
      cmcs_sp: { gamma: [1, 10], lambda_de: [0, 1] }
  table2:
    title: Disentanglement
    select_on: reported
    methods:
      [beta_vae, beta_tcvae, factor_vae, clg_vae, ada_gvae, cmcs_semi, cmcs_sp, cmcs_gt, own]
  table3:
    title: Other group settings in place of the conformal map
    like: table2
    select_on: reported
    datasets: [shapes3d, dsprites]
    methods: [ablation_gl, ablation_add, ablation_surjective, cmcs_gt]
  table5:
    title: Scores over the loss weights
    like: table2
    select_on: reported
    datasets: [dsprites, shapes3d]
    methods: [cmcs_gt, cmcs_sp]
    metrics: [reconstruction, beta_vae_score, fvm, mig, dci]
    rows_by: [alpha, beta]
    hyperparameters: # appendix D.3
      cmcs_gt: { alpha: [100, 200, 500, 1000] }
  table6:
    title: Other methods built on the circle
    like: table2
    select_on: reported
    datasets: [dsprites]
    methods: [homomorphism_ae, groupified_vae, cmcs_sp]
  table7:
    title: Scores over the share of labelled rows
    like: table2
    select_on: reported
    datasets: [dsprites, shapes3d]
    methods: [ada_gvae, cmcs_semi]
    rows_by: [label_ratio]
    hyperparameters: # appendix D.5
      cmcs_semi: { label_ratio: [0.1, 0.2, 0.4, 0.5] }

figures:
  figure4: { kind: curves, like: table1 }
  figure5: { kind: worst_pivot, like: table1, datasets: [shapes3d], splits: [r2r] }
  figure6:
    kind: recombination
    like: table1
    datasets: [shapes3d]
    splits: [r2e]
    methods: [beta_vae, cmcs_gt]
  figure7: { kind: tradeoff, like: table2, datasets: [mpi3d] }
  figure8:
    kind: traversal
    like: table2
    datasets: [shapes3d, mpi3d]
    methods: [beta_tcvae, cmcs_sp, cmcs_gt]
  figure9: { kind: same_images, like: table1, datasets: [dsprites], splits: [r2r] }
  figure10: { kind: worst, like: table1, datasets: [dsprites], splits: [r2e] }
  figure11: { kind: worst_pivot, like: table1, datasets: [shapes3d], splits: [r2e] }
  figure12: { kind: worst, like: table1, datasets: [mpi3d], splits: [r2r] }
  figure13: { kind: worst, like: table1, datasets: [mpi3d], splits: [r2e] }
  figure14: { kind: tradeoff, like: table2, datasets: [dsprites, shapes3d] }
  figure15:
    kind: traversal
    like: table2
    datasets: [shapes3d]
    methods: [beta_vae, beta_tcvae, clg_vae, cmcs_sp, cmcs_gt]
  figure16: { kind: traversal, like: figure15, datasets: [mpi3d] }
  figure17:
    kind: traversal
    like: table2
    datasets: [clpr]
    methods: [homomorphism_ae, cmcs_sp, cmcs_gt]
    max_seeds: 1
    hyperparameters:
      cmcs_gt: { alpha: 100 }
      cmcs_sp: { alpha: 100, beta: 1 }
  circles: { kind: circles, like: table2, methods: [cmcs_gt], select_on: reported }
  poster: { kind: poster, like: figure8, select_on: reported } # Zhang and Sugiyama's figure

evaluation:
  rows: null # encode at most this many training rows, and as many held-out ones; null is all

metrics:
  protocol: standard # or `reference` or `authors`; see docs/metrics.md. A table may name its own

# Nothing below changes a run's identity.
track_mig: false # measure MIG twenty times in each training

compute:
  device: auto # a GPU if there is one; `cuda` insists, and `cpu` declines
  threads: 1 # for each job; one job a core is the fastest way through many runs
  runs_per_gpu: 1
  cuda_graph: true
  deterministic: false # true asks a GPU for kernels that repeat bit for bit, which are slower
  checkpoint_minutes: 5

slurm:
  account: null # null is your default
  cluster: null # as `sbatch --clusters` takes it; for all jobs, or as {cpu: red, gpu: blue}
  cpu_partition: null
  gpu_partition: null
  gpu_type: null # as in `sinfo -o %G`, such as a100
  qos: null # for all jobs, or by partition as {cpu: short, gpu: long}
  constraint: null # node features, likewise: {gpu: a100|h100}
  reservation: null # likewise
  sbatch_flags: null # any others, likewise: "--exclude=node7 --nice=10"
  gpus: true # false trains on the CPU partition
  max_minutes: 1440 # the longest job to ask for; a longer run resumes in the next job
  max_memory_mb: 64000
  memory_mb_per_cpu: null # for sites that take only --mem-per-cpu; jobs then ask for enough CPUs
