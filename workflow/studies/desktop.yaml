# The paper's tables on one machine: the whole rendered sets, a faster optimiser, and few seeds.
# With `datasets: [dsprites, shapes3d]`, the same study runs on the official files.
study: desktop
datasets: [dsprites_replica, shapes3d_replica]
seeds: { dsprites: [1, 2, 3], default: [1] }
targets:
  [table1, table2, table3, table5, table6, table7, adam, real, equal_fit, equal_fit_adam,
   search1, search2, search3, search6, semi_alpha, baselines_soap, baselines_adam, baselines_paper,
   standard1, standard2, standard3, standard5, standard6, standard7,
   figure4, figure5, figure6, figure8, figure9, figure10, figure11, figure14, figure15, circles]

# The recipes with SOAP were chosen by training error alone.
recipes:
  sprites: &sprites_recipe
    optimiser: soap
    schedule: trapezoid
    network: small
    steps: 5000
    batch_size: 128
    lr: 3e-3
    method_steps: { cmcs_semi: 8000 }
  rooms: &rooms_recipe
    optimiser: soap
    schedule: trapezoid
    network: paper
    steps: 4500
    batch_size: 64
    lr: 6e-3
    method_steps: { cmcs_semi: 7000 }
  # At the rates above, the surjective map does not fit the sprites, and falls apart on the rooms.
  sprites_gentle: { <<: *sprites_recipe, lr: 1e-3 }
  rooms_gentle: { <<: *rooms_recipe, lr: 1e-3 }
  adam: { network: small, steps: 50000, batch_size: 64, lr: 2e-3, schedule: trapezoid }
  # Each takes at least as long as `sprites`.
  small_adam: { network: small, steps: 10000, batch_size: 128, lr: 3e-3, schedule: trapezoid }
  paper_adam: { network: paper, steps: 11000, batch_size: 64, lr: 1e-3, schedule: trapezoid }

tables:
  # On dSprites, seed 1 tries every setting in a table `search*`, and the other seeds the best:
  # in Table 1 by held-out error among those that fit, elsewhere by the mean of the four scores.
  table1:
    title: Combinatorial generalisation, at the better of two settings (on sprites, of those that fit)
    recipe: &recipe { shapes3d: rooms, default: sprites }
    protocol: authors
    hyperparameters: &two_settings
      beta_vae: { beta: [1, 2] }
      beta_tcvae: { beta: [1, 2] }
      vae_maga: { beta: [1, 10] }
      cmcs_gt: { alpha: 100, gamma: 1, lambda_de: [0, 1] }
      cmcs_sp: { alpha: 100, beta: 1, gamma: 1, lambda_de: [0, 1] }
    dataset_hyperparameters:
      dsprites:
        beta_vae: { beta: 1 }
        beta_tcvae: { beta: 1 }
        vae_maga: { beta: 1 }
        cmcs_gt: { lambda_de: 0 }
        cmcs_sp: { lambda_de: 0 }
  table2:
    title: Disentanglement (on rooms, most methods tried one setting)
    recipe: *recipe
    protocol: authors
    method_recipe: # the first five by the mean of the four scores in `baselines_*`
      beta_vae: paper_adam
      beta_tcvae: paper_adam
      factor_vae: paper_adam
      clg_vae: { shapes3d: rooms, default: paper_adam }
      ada_gvae: { shapes3d: rooms, default: paper_adam }
      groupified_vae: paper_adam
    method_max_seeds: # slow, and not fitted, so further seeds would decide no claim
      { beta_tcvae: 1, factor_vae: 1, clg_vae: 1, ada_gvae: 1, homomorphism_ae: 1, groupified_vae: 1 }
    dataset_hyperparameters:
      dsprites: # CMCS keeps its grid, as Table 5 needs all of it
        beta_vae: { beta: 2 }
        beta_tcvae: { beta: 2 }
        factor_vae: { gamma: 20 }
        clg_vae: { lambda_rec: 0.7 }
      shapes3d: # no search: the grid's other settings have not been run
        beta_vae: { beta: 10 }
        beta_tcvae: { beta: 10 }
        factor_vae: { gamma: 20 }
        clg_vae: { lambda_rec: [0.1, 0.7] }
        cmcs_sp: { alpha: 1000, beta: 2 }
  table3:
    title: Other group settings in place of the conformal map (on rooms, two of them tried one α)
    datasets: null
    method_recipe: { ablation_surjective: { shapes3d: rooms_gentle, default: sprites_gentle } }
    dataset_hyperparameters:
      dsprites:
        ablation_gl: { alpha: 100 }
        ablation_add: { alpha: 100 }
        ablation_surjective: { alpha: 100 }
      shapes3d: # likewise
        ablation_add: { alpha: 1000 }
        ablation_surjective: { alpha: 100 }
  table5: { datasets: null }
  table6:
    datasets: null
    only_on: dsprites
    hyperparameters: { homomorphism_ae: { representation: rotations } }
  table7: { datasets: null, max_seeds: 1 }

  search1:
    title: Each setting tried for Table 1
    like: table1
    layout: generalisation
    only_on: dsprites
    max_seeds: 1
    hyperparameters: *two_settings
  search2:
    title: Each setting tried for Table 2
    like: table2
    only_on: dsprites
    max_seeds: 1
    methods: [beta_vae, beta_tcvae, factor_vae, clg_vae]
    hyperparameters:
      beta_vae: { beta: [1, 2, 10] }
      beta_tcvae: { beta: [1, 2, 10] }
      factor_vae: { gamma: [10, 20, 40] }
      clg_vae: { lambda_rec: [0.1, 0.2, 0.7] }
  search3:
    title: Each setting tried for Table 3
    like: table3
    only_on: dsprites
    max_seeds: 1
    methods: [ablation_gl, ablation_add, ablation_surjective]
    hyperparameters:
      ablation_gl: &both_weights { alpha: [100, 1000] }
      ablation_add: *both_weights
      ablation_surjective: *both_weights
  search6:
    title: Each setting tried for Table 6
    like: table6
    max_seeds: 1
    methods: [homomorphism_ae]
    hyperparameters: { homomorphism_ae: { representation: [learned, rotations] } }
  semi_alpha:
    title: CMCS-semi at its default of α = 100, and at 1000
    like: table2
    max_seeds: 1
    methods: [cmcs_semi]
    metrics: &with_error [reconstruction, beta_vae_score, fvm, mig, dci]
    rows_by: [alpha, label_ratio]
    hyperparameters: { cmcs_semi: { alpha: [100, 1000] } }
    dataset_hyperparameters: { dsprites: { cmcs_semi: { label_ratio: [0.1, 0.2, 0.4, 0.5] } } }

  adam:
    title: R2R with Adam, to tell the optimiser's part in held-out error
    layout: generalisation
    recipe: adam
    only_on: dsprites
    splits: [r2r]
    methods: [beta_vae, cmcs_gt]
    hyperparameters: &one_setting
      { beta_vae: { beta: 1 }, cmcs_gt: { alpha: 100 }, cmcs_sp: { alpha: 100, beta: 1 } }
  real:
    title: R2R on a sixteenth of the real dSprites
    layout: generalisation
    recipe: sprites
    datasets: [dsprites_grid]
    splits: [r2r]
    methods: [beta_vae, cmcs_sp, cmcs_gt]
    claims_of: table1
    hyperparameters: *one_setting

  baselines_soap:
    title: Unsupervised methods with SOAP
    max_seeds: 1
    recipe: *recipe
    methods: [beta_vae, beta_tcvae, factor_vae, clg_vae, ada_gvae]
    metrics: *with_error
    hyperparameters:
      beta_vae: { beta: 10 }
      beta_tcvae: { beta: 10 }
      factor_vae: { gamma: 20 }
      clg_vae: { lambda_rec: 0.1 }
  baselines_adam:
    title: Unsupervised methods with Adam
    like: baselines_soap
    recipe: small_adam
    only_on: dsprites
    methods: [beta_vae, beta_tcvae]
    metrics: *with_error
  baselines_paper:
    title: Unsupervised methods with Adam and the paper's network
    like: baselines_soap
    recipe: paper_adam
    metrics: *with_error

  # The same runs under our own protocol.
  standard1:
    { title: Table 1 under the standard protocol, like: table1, protocol: standard, layout: generalisation }
  standard2: { title: Table 2 under the standard protocol, like: table2, protocol: standard }
  standard3: { title: Table 3 under the standard protocol, like: table3, protocol: standard }
  standard5:
    title: Table 5 under the standard protocol
    like: table5
    protocol: standard
    metrics: *with_error
  standard6: { title: Table 6 under the standard protocol, like: table6, protocol: standard }
  standard7: { title: Table 7 under the standard protocol, like: table7, protocol: standard }

figures:
  equal_fit:
    kind: equal_fit
    like: table1
    max_seeds: 1
    rows_by: [beta, lambda_de]
    hyperparameters: *two_settings
  equal_fit_adam: { kind: equal_fit, like: adam }
  figure5: &rooms { datasets: null, only_on: shapes3d }
  figure6: *rooms
  figure8: *rooms
  figure9: &sprites { datasets: null, only_on: dsprites }
  figure10: *sprites
  figure11: *rooms
  figure14: { datasets: null }
  figure15: *rooms

evaluation: { rows: 50000 }
metrics: { names: [all] } # the weights are not published, so a score cannot be added later
