study: kept
targets: [table1, figure9, circles]
datasets: [squares]
seeds: [1, 2]
own_methods: { tiny: "tiny.py:Tiny" }
data:
  squares: { path: squares.npz, size: 16, latent_dim: 3, splits: { corner: { x: 3, y: 3 } } }
recipes:
  generalisation: { network: small, steps: 20, batch_size: 16, lr: 1e-3 }
tables:
  table1: { splits: [corner], methods: [tiny] }
figures:
  figure9:
    datasets: [squares]
    splits: [corner]
    methods: [cmcs_gt]
    seeds: [1]
    hyperparameters: { cmcs_gt: { alpha: 1000, gamma: 1, lambda_de: 0 } }
  circles: { like: figure9 }
metrics: { names: [mig, dci], train_draws: 100, test_draws: 50 }
