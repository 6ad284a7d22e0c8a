# CMCS-Layered on the field's hardest recombination split, and on the paper's; and CMCS+.
# The recipe and the methods' defaults were chosen on splits with other thresholds. The failure of
# the earlier defaults on the sprites' split had been seen, and guided the design.
study: layered
targets: [orthotopic, layered, layered_scale, layered_ablation, layers, plus]
datasets: [dsprites_replica, shapes3d_replica]
seeds: [1, 2, 3]

recipes:
  layered:
    network: small
    optimiser: soap
    steps: { shapes3d: 2000, default: 3000 }
    batch_size: 64
    lr: 3e-3
    schedule: trapezoid
  plus: { network: small, steps: 16000, batch_size: 64, lr: 2e-3, schedule: one_cycle }

hyperparameters:
  cmcs_gt: { alpha: 100 }

tables:
  orthotopic:
    title: Recombination on the orthotopic split at c = 1
    recipe: layered
    splits: [orthotopic_c1]
    methods: [cmcs_layered, separate_classifiers, cmcs_gt]
    method_max_seeds: { cmcs_gt: 1 }
    metrics: [predicted_accuracy, predicted_accuracy_shape, predicted_accuracy_scale, reconstruction]
  layered:
    title: CMCS-Layered on the paper's R2R splits
    recipe: layered
    datasets: [dsprites_grid, shapes3d_replica]
    splits: [r2r]
    seeds: { shapes3d: [1, 2, 3], default: [1] }
    methods: [cmcs_layered]
    metrics: &scores [reconstruction, predicted_accuracy, mig]
  layered_scale:
    title: CMCS-Layered with large squares held out
    like: layered
    datasets: [dsprites_grid]
    splits: [r2r_scale]
    metrics: *scores
  layered_ablation:
    title: What each part of CMCS-Layered adds
    like: orthotopic
    datasets: [dsprites_replica]
    methods: [cmcs_layered]
    seeds: [1]
    metrics: [predicted_accuracy, reconstruction]
    rows_by: [price, imagined]
    hyperparameters:
      cmcs_layered: [{}, { price: 0 }, { imagined: 0 }]
  plus:
    title: Recombination with CMCS+
    like: layered
    layout: generalisation
    recipe: plus
    methods: [cmcs_plus]
    seeds: [1]
    protocol: reference

figures:
  layers: { kind: layers, like: orthotopic, methods: [cmcs_gt, cmcs_layered], seeds: [1] }

evaluation: { rows: 15000 }
