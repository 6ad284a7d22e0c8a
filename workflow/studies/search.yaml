# Which reading of CMCS-GT behaves as the paper's? One seed, trained until it fits.
# This looks at held-out error on purpose: it aims to match the published figures, not to win.
study: search
targets: [table1, scores, figure4]
datasets: [dsprites_grid]
seeds: [1]

recipes:
  generalisation: { network: small, steps: 26000, batch_size: 64, lr: 2e-3, schedule: one_cycle }

hyperparameters:
  beta_vae: { beta: 1 }

tables:
  table1:
    splits: [r2r]
    methods: [beta_vae, cmcs_gt]
    rows_by: &settings [alpha, gamma, lambda_de, spare, step, points_per_label]
    hyperparameters:
      cmcs_gt:
        - &literal { step: grid, residual: wrapped, alpha: 1000, gamma: 1, lambda_de: 0 }
        - { <<: *literal, points_per_label: 4, alpha: [100, 1000] }
        - { <<: *literal, spare: pinned }
  scores:
    title: Error and scores of each reading
    like: table1
    metrics: [reconstruction, fvm, mig, dci]
    rows_by: *settings

figures:
  figure4: { rows_by: *settings }

evaluation: { rows: 100000 }
