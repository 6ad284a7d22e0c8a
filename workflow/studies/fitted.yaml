# Few methods, trained until they fit the real dSprites images. Also on the rendered 3D Shapes.
study: fitted
targets:
  [table1, scores, figure4, circles, table1_rendered, rendered_scores, rendered_curves,
   table5, table5_mig, plus]
datasets: [dsprites_grid, shapes3d_replica]
seeds: [1, 2, 3]

recipes:
  generalisation:
    network: small
    steps: 40000
    method_steps: { cmcs_plus: 16000 }
    batch_size: 64
    lr: 2e-3
    schedule: one_cycle
  rendered: # the recipe above does not fit these images
    { network: paper, steps: 80000, batch_size: 32, lr: 1e-3, schedule: one_cycle }
  disentanglement: { steps: 80000 } # the start of the paper study's 300,000, whose rate is constant

hyperparameters:
  beta_vae: { beta: 1 }
  cmcs_gt: &nearest # to the paper's held-out error and MIG, of those tried on this sub-grid
    { alpha: 1000, gamma: 1, lambda_de: 0, step: grid, points_per_label: 4, residual: wrapped }
  cmcs_sp: { <<: *nearest, beta: 1 }

tables:
  table1:
    datasets: [dsprites_grid]
    splits: [r2r]
    methods: [beta_vae, cmcs_sp, cmcs_gt]
    rows_by: [step]
    hyperparameters: # in place of the paper's grid
      cmcs_sp: { gamma: 1, lambda_de: 0 }
      cmcs_gt:
        - *nearest
        - { alpha: 100, gamma: 1, lambda_de: 1, step: factor, points_per_label: 1, residual: lifted }
  scores:
    title: Disentanglement of the same runs
    like: table1
    metrics: [fvm, mig, dci]
    rows_by: [step]
    compare_to: beta_vae
  table1_rendered:
    title: Table 1 on the rendered 3D Shapes
    layout: generalisation
    recipe: rendered
    datasets: [shapes3d_replica]
    splits: [r2r]
    methods: [beta_vae, cmcs_gt]
    seeds: [1]
  rendered_scores:
    title: Disentanglement on the rendered 3D Shapes
    like: table1_rendered
    metrics: [fvm, mig, dci]
  table5:
    datasets: [dsprites_replica]
    methods: [cmcs_gt]
    seeds: [1]
    hyperparameters:
      cmcs_gt: { alpha: 1000 }
  plus:
    title: Recombination with CMCS+
    layout: generalisation
    recipe: generalisation
    splits: [r2r]
    methods: [beta_vae, cmcs_gt, cmcs_plus]
    seeds: [1]

figures:
  figure4: { rows_by: [step] }
  circles: # from the published weights
    like: table1
    seeds: [1]
    hyperparameters: { cmcs_gt: *nearest }
  rendered_curves: { kind: curves, like: table1_rendered }
  table5_mig: { kind: mig_curves, like: table5 }

evaluation: { rows: 15000 }
metrics: { protocol: reference }
