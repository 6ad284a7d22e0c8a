"""Replay a whole step as one CUDA graph, after checking the replay against eager steps."""

import logging
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from cmcs.training.feed import Feed
from cmcs.training.step import Step

log = logging.getLogger(__name__)

StepFunction = Callable[[Tensor, Tensor, int], Tensor]
TRIAL_STEPS = range(1, 5)
# cuDNN's gradients are not bitwise repeatable, so the two paths can only agree this closely.
LOSS_TOLERANCE = 0.01
# Rounding to bfloat16 magnifies that noise. A faulty replay still shows in the weights' update.
BF16_LOSS_TOLERANCE = 0.05
UPDATE_TOLERANCE = 0.1


def fastest(step: Step, feed: Feed, cuda_graph: bool) -> StepFunction:
    is_static = step.model.static and step.model.task.networks.static
    can_replay = cuda_graph and is_static and step.device.type == "cuda"
    return checked_replay(step, feed) if can_replay else step


def record(step: Step, pixels: Tensor, labels: Tensor) -> StepFunction:
    """Capture `step` on batches of this shape. Warming up trains, so restore the state after."""
    pixel_slot, label_slot = pixels.clone(), labels.clone()
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    generator = torch.cuda.default_generators[torch.cuda.current_device()]
    uncaptured = generator.clone_state()
    torch.cuda.synchronize()
    try:
        with torch.cuda.stream(stream):
            # A step that waits for the device then fails here, where failing is harmless.
            with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
                torch.cuda.set_sync_debug_mode("error")
            try:
                for _ in range(3):
                    step.descend(pixel_slot, label_slot, 0)
            finally:
                torch.cuda.set_sync_debug_mode("default")
            step.model.zero_grad()
            with torch.cuda.graph(graph, stream=stream):
                terms = step.descend(pixel_slot, label_slot, 0)
    except RuntimeError:
        # A broken capture leaves the generator in a state that eager steps cannot draw from.
        generator.graphsafe_set_state(uncaptured)
        raise
    finally:
        torch.cuda.synchronize()

    def replay(pixels: Tensor, labels: Tensor, number: int) -> Tensor:
        pixel_slot.copy_(pixels)
        label_slot.copy_(labels)
        step.rate.fill_(step.recipe.rate(number))
        graph.replay()
        step.renew()
        return terms

    return replay


def checked_replay(
    step: Step,
    feed: Feed,
    recorder: Callable[[Step, Tensor, Tensor], StepFunction] = record,
) -> StepFunction:
    """The replayed step if it trains as the eager one does, else the eager one, with a warning."""
    original = step.snapshot()
    # SOAP's first bases are partly decided by rounding, so both trials start from the same ones.
    step(*feed[0], 0)
    start = step.snapshot()
    tolerance = BF16_LOSS_TOLERANCE if step.model.task.networks.bf16 else LOSS_TOLERANCE

    def trial(function: StepFunction) -> tuple[Tensor, Tensor]:
        step.restore(start)
        terms = [function(*feed[number], number).clone() for number in TRIAL_STEPS]
        end = step.snapshot()
        names = [f"model/{name}" for name, _ in step.model.named_parameters()]
        update = torch.cat([(end[name] - start[name]).flatten() for name in names])
        return torch.stack(terms).cpu(), update

    eager_terms, eager_update = trial(step)
    try:
        replay = recorder(step, *feed[0])
        terms, update = trial(replay)
        same_terms = torch.allclose(terms, eager_terms, rtol=tolerance, atol=1e-3)
        same_update = (update - eager_update).norm() <= UPDATE_TOLERANCE * eager_update.norm()
        problem = None if same_terms and same_update else "its results differ from eager steps"
    except RuntimeError as error:
        problem = str(error)
    step.restore(original)
    if problem:
        log.warning("Training eagerly, which is slower: the CUDA graph failed (%s).", problem)
        return step
    return replay
