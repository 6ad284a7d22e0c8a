"""One optimisation step: loss, gradients, clipping and Adam."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor
from torch.optim.adam import adam

from cmcs.errors import CmcsError
from cmcs.methods.base import Batch, Method, ParameterGroup
from cmcs.training.feed import as_images
from cmcs.training.recipe import Recipe


class Adam:
    """torch's fused Adam, with state that exists from the start and is only changed in place.

    A CUDA graph and a checkpoint both need that. `torch.optim.Adam` would also spend two seconds
    of every job on importing the compiler.
    """

    def __init__(self, group: ParameterGroup, recipe_rate: Tensor, recipe: Recipe) -> None:
        # `module.parameters()` is a generator, which could be read only once.
        self.group = group = replace(group, parameters=list(group.parameters))
        self.rate = recipe_rate if group.lr is None else torch.full_like(recipe_rate, group.lr)
        self.clip = recipe.clip if group.clip else None
        self.decay = recipe.weight_decay if group.weight_decay is None else group.weight_decay
        self.means = [torch.zeros_like(parameter) for parameter in group.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in group.parameters]
        self.counts = [torch.zeros_like(recipe_rate) for _ in group.parameters]

    @torch.no_grad()
    def update(self) -> None:
        states = zip(self.group.parameters, self.means, self.squares, self.counts, strict=True)
        used = [(p, p.grad, *state) for p, *state in states if p.grad is not None]
        if not used:
            return
        parameters, gradients, means, squares, counts = map(list, zip(*used, strict=True))
        divisor = None
        if self.clip is not None:
            norm = torch.nn.utils.get_total_norm(gradients)
            divisor = ((norm + 1e-6) / self.clip).clamp(min=1)
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            counts,
            fused=True,
            grad_scale=divisor,
            amsgrad=False,
            beta1=self.group.betas[0],
            beta2=self.group.betas[1],
            lr=self.rate,
            weight_decay=self.decay,
            decoupled_weight_decay=self.decay > 0,
            eps=1e-8,
            maximize=False,
        )


class Step:
    """Call it with a batch to train on it. It returns the loss terms, still on the device."""

    def __init__(self, model: Method, recipe: Recipe, device: torch.device) -> None:
        self.model, self.recipe, self.device = model, recipe, device
        self.rate = torch.zeros((), device=device)
        self.optimisers = [Adam(group, self.rate, recipe) for group in model.parameter_groups()]
        self.term_names: list[str] = []

    def __call__(self, pixels: Tensor, labels: Tensor, step: int) -> Tensor:
        self.rate.fill_(self.recipe.rate(step))
        return self.descend(pixels, labels, step)

    def descend(self, pixels: Tensor, labels: Tensor, step: int) -> Tensor:
        """The device's share of a step, at the current rate: what a CUDA graph records."""
        self.model.zero_grad()
        terms = self.model.loss(Batch(as_images(pixels), labels, step))
        if not isinstance(terms, Mapping) or not all(map(torch.is_tensor, terms.values())):
            raise CmcsError('a loss must return a dict of tensors, such as {"kl": kl}.')
        self.term_names = self.term_names or list(terms)
        if list(terms) != self.term_names or any(term.ndim for term in terms.values()):
            shapes = {name: tuple(term.shape) for name, term in terms.items()}
            raise CmcsError(
                f"a loss must return the same terms at every step, each a scalar. At step "
                f"{step + 1} it returned {shapes}; the first step had {self.term_names}."
            )
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        for optimiser in self.optimisers:
            optimiser.update()
        return values.detach()

    def snapshot(self) -> dict[str, Tensor]:
        """A copy of all that later steps depend on: weights, moments and random state."""
        state = {name: tensor.to("cpu", copy=True) for name, tensor in self._tensors().items()}
        state["random/cpu"] = torch.get_rng_state()
        if self.device.type == "cuda":
            state["random/cuda"] = torch.cuda.get_rng_state(self.device)
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(state[name])
        torch.set_rng_state(state["random/cpu"])
        if self.device.type == "cuda" and "random/cuda" in state:
            torch.cuda.set_rng_state(state["random/cuda"], self.device)

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            state = [*optimiser.means, *optimiser.squares, *optimiser.counts]
            tensors |= {f"adam/{number}/{index}": value for index, value in enumerate(state)}
        return tensors
