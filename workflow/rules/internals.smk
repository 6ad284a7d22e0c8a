# Every use of Snakemake's internals. Each has no public form, and the workflow runs without it.

import os
import re
import sys
from functools import cache

import snakemake.cli
from snakemake.utils import available_cpu_count
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry


def optional(remedy, otherwise=None):
    """Call the function once. Under a Snakemake that lacks what it uses, warn and go on."""

    def decorate(function):
        @cache
        def guarded(*arguments):
            try:
                return function(*arguments)
            except (AttributeError, TypeError) as error:
                print(f"Warning: cmcs does not know this Snakemake ({error}).", file=sys.stderr)
                print(remedy, file=sys.stderr)
                return otherwise

        return guarded

    return decorate


@optional("Pass --cores.")
def default_to_all_cores():
    """For a bare `snakemake table3`. `cores` in the default profile would cap a Slurm sweep."""
    settings = workflow.resource_settings
    if settings.cores is None and settings.nodes is None:
        settings.cores = available_cpu_count()
        workflow.register_resource("_cores", settings.cores)


@optional("Cluster jobs will be told apart by their environment.", "CMCS_PLAN_0" not in os.environ)
def is_controller():
    return workflow.is_main_process


@optional(
    "Pass --keep-incomplete, and to share GPUs --group-components shared_gpu=N or "
    "--resources local_gpu=N."
)
def adjust_execution(runs_per_gpu, count_slots):
    """Profiles cannot read the configuration. Snakemake knows its executor only after parsing."""
    if not workflow.execution_settings:  # a graph or a report, and no jobs
        return
    # Whatever the profile, or a failed job would take its group's finished weights with it.
    if not workflow.execution_settings.keep_incomplete:
        workflow.execution_settings.keep_incomplete = True
    if workflow.non_local_exec or not workflow.is_main_process:
        groups = workflow.group_settings
        groups.group_components = {"shared_gpu": runs_per_gpu, **groups.group_components}
    elif slots := count_slots():
        workflow.register_resource("local_gpu", slots)


@optional("On Slurm, start the sweep again if it stalls, and keep --jobs within your submit limit.")
def use_for_slurm(executor):
    """A plugin of our own would need another name, and so other flags than --slurm-*."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = executor


@optional("`check` will not compare --jobs with your submit limit, nor print its log.")
def most_cluster_jobs():
    """None if the jobs run on this machine, or not at all."""
    if workflow.execution_settings and workflow.non_local_exec and not workflow.dryrun:
        return workflow.nodes


@optional("Beware: --delete-all-output would delete weights.", (frozenset(), False))
def forcing():
    """The stages to redo, and whether all output is to go. A parse is told of neither."""
    # Parsing the flags again takes time, so first look for one that might be of these kinds.
    if not any(re.match(r"--force[ar]|--delete-a|-[a-zA-Z]*[FR]", word) for word in sys.argv):
        return frozenset(), False
    flags = snakemake.cli.get_argument_parser().parse_known_args()[0]
    stages = frozenset(["download", "prepare", "split", "train", "encode", "metrics"])
    named = {rule.rpartition("_")[2] for rule in flags.forcerun or []}  # a module adds a prefix
    return (stages if flags.forceall else stages & named), flags.delete_all_output


@optional("Jobs will use the controller's Python.", False)
def uses_conda():
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


@optional("Run the study with `cmcs run`, which checks its file for duplicate keys.", ())
def config_files():
    return tuple(workflow.configfiles)
