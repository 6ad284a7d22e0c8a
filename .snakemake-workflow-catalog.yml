usage:
  mandatory-flags:
    desc: >-
      Install the cmcs package from this repository first, as the Snakefile imports it. Without
      --configfile the workflow runs the whole paper study, which needs a GPU cluster.
    flags: --rerun-triggers mtime
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
