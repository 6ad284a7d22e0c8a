study: tutorial
title: Does whitening help a VAE?
targets: [scores, curves]
datasets: [shapes3d_replica]
seeds: [1, 2, 3]

own_methods:
  whitened: my_method.py:MyMethod
own_networks:
  mlp: { source: my_network.py, title: MLP }
own_metrics:
  linearity: { source: "my_metric.py:linearity", title: Linearity }

data:
  shapes3d_replica:
    size: 16
    levels: { scale: 7, shape: cube, orientation: 7 } # only the three hues vary: 1,000 images
    splits:
      unseen:
        wall_hue: { from: 7 }
        object_hue: { from: 7 }
        validation: { wall_hue: { to: 2 }, object_hue: { to: 2 } }
    split_titles: { unseen: unseen pairs of hues }

recipes:
  short: { network: mlp, steps: 1000, schedule: one_cycle, lr: [3e-4, 3e-3, 3e-2] }
hyperparameters:
  beta_vae: { beta: 1 }
metrics:
  names: [mig]

tables:
  scores:
    title: Error and disentanglement
    methods: [beta_vae, whitened]
    splits: [unseen]
    recipe: short
    metrics: [reconstruction, mig, linearity]
    select_on: validation
    compare_to: beta_vae
figures:
  curves: { kind: curves, like: scores }
