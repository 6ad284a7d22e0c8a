# The first run: offline, on rendered images, in under ten minutes on two cores.
study: demo
targets: [table1, table2, layered, figure4, figure8, circles, layers]
datasets: [shapes3d_replica]
methods: [beta_vae, cmcs_gt, cmcs_layered, own]
seeds: [1]

data:
  shapes3d_replica:
    levels: # 30,000 of the 480,000 images
      floor_hue: [0, 2, 4, 6, 8]
      wall_hue: [0, 2, 4, 6, 8]
      object_hue: [0, 2, 4, 6, 8]
      scale: [1, 3, 5, 7]

recipes:
  disentanglement: &short
    network: small
    steps: 2500
    method_steps: { cmcs_layered: 1500 } # its step costs four times as much
    batch_size: 64
    lr: 2e-3
    schedule: one_cycle
  generalisation: *short

hyperparameters:
  beta_vae: { beta: 1 }
  cmcs_gt: { alpha: 1000 }

tables:
  table1:
    splits: [r2r]
    hyperparameters:
      cmcs_gt: { gamma: 1, lambda_de: 0 }
  layered:
    title: Recombination with a layered decoder
    like: table1
    layout: generalisation
    methods: [beta_vae, cmcs_gt, cmcs_layered]

figures:
  layers: { kind: layers, like: layered, methods: [cmcs_gt, cmcs_layered] }
  figure8: { datasets: [shapes3d_replica], methods: [beta_vae, cmcs_gt] }
