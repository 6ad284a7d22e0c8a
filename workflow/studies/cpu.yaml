# Evidence without a GPU: real dSprites images and the rendered 3D Shapes, three seeds, the small
# network, and one setting a method. It takes hours on two cores; `cmcs plan cpu` says how many.
study: cpu
targets:
  [table1, table2, table3, sprites, consistency, enriched, figure4, figure9, figure14, figure15, circles]
datasets: [shapes3d_replica]
seeds: [1, 2, 3]

recipes:
  disentanglement: &short
    network: small
    steps: { dsprites: 8000, default: 4000 }
    batch_size: 64
    lr: 1e-3
    schedule: one_cycle
  generalisation: *short

hyperparameters:
  beta_vae: { beta: 1 }
  beta_tcvae: { beta: 10 }
  factor_vae: { gamma: 10 }
  clg_vae: { lambda_rec: 0.1 }
  cmcs_gt: { alpha: 1000 }
  cmcs_sp: { alpha: 1000, beta: 1 }
  ablation_gl: { alpha: 1000, reading: matched }
  ablation_surjective: { alpha: 1000, reading: matched }
  label_regression: { alpha: 1000 }

tables:
  table1:
    datasets: [dsprites_grid]
    splits: [r2r]
    methods: [beta_vae, label_regression, cmcs_sp, cmcs_gt]
    rows_by: [step, residual]
    # The paper adds equation 28 for this task. The literal step is too short to carry a label
    # difference to the decoder, so that reading takes the paper's other value.
    hyperparameters:
      cmcs_gt:
        - { gamma: 1, lambda_de: 1 }
        - { gamma: 1, lambda_de: 0, step: grid, residual: wrapped }
      cmcs_sp: { gamma: 1, lambda_de: 1 }
      label_regression: { lambda_de: 1 }
  table3:
    datasets: [shapes3d_replica]
    methods: [ablation_gl, ablation_surjective, label_regression, cmcs_gt]
  sprites:
    title: Disentanglement on real dSprites images
    like: table1
    splits: [full]
    recipe: disentanglement
    metrics: [reconstruction, beta_vae_score, fvm, mig, dci]
    rows_by: [step, residual]
    hyperparameters:
      cmcs_gt: { lambda_de: 0 }
      cmcs_sp: { lambda_de: 0 }
      label_regression: { lambda_de: 0 }

figures:
  figure9: { datasets: [dsprites_grid] }
  figure14: { datasets: [shapes3d_replica] }
  figure15: { datasets: [shapes3d_replica] }

evaluation: { rows: 100000 }
