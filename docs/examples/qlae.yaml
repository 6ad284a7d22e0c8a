# QLAE beside β-VAE, with the demo's rendered images, network and 2,500 steps.
study: qlae
extends: demo
targets: [table2, figure8]
methods: [beta_vae, qlae]
seeds: [1]
tables:
  table2:
    methods: [beta_vae, qlae]
    metrics: [reconstruction, mig, dci, infom, infoe]
figures:
  figure8: { methods: [beta_vae, qlae] }
