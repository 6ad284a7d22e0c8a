#!/usr/bin/env bash
# Runs the sweep's controller as a job of its own, as login nodes kill long processes.
# From the folder of your study, with the environment that holds cmcs active:
#
#     sbatch --partition=cpu profiles/slurm/controller.sbatch my_study.yaml [TARGET ...]
#
# If it ends before the sweep does, submit it again: finished work is kept.
#SBATCH --job-name=cmcs-controller
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=7-00:00:00
#SBATCH --output=cmcs-controller-%j.log
set -euo pipefail

exec cmcs run "$@" --profile slurm
