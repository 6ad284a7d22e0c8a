"""Tables and figures as data: a selection of runs, and how to show it."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from cmcs.config.by_dataset import ByDataset, value_for, values_in
from cmcs.metrics.catalogue import HEADLINE_METRICS
from cmcs.metrics.settings import Protocol
from cmcs.settings import Settings, as_list


def _distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice.")
    if not values:
        raise ValueError("the list is empty. Give at least one entry.")
    return values


def _usable_name(name: str) -> str:
    if not re.fullmatch("[A-Za-z0-9_]{1,40}", name):
        raise ValueError(f"'{name}' names files, so use at most 40 letters, digits and _.")
    return name


Name = Annotated[str, AfterValidator(_usable_name)]
Names = Annotated[list[str], BeforeValidator(as_list), AfterValidator(_distinct)]
Seeds = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**31)]], BeforeValidator(as_list), AfterValidator(_distinct)
]
# A method's settings, each a value or a list of values to try; or several such grids.
Grids = Annotated[list[dict[str, Any]], BeforeValidator(as_list), Field(min_length=1)]

PaperTable = Literal["table1", "table2", "table3", "table5", "table6", "table7"]

OWN = "own"  # in a list of methods, it stands for all the user's methods, codes and encoders
ALL_SPLITS = "all"  # in a list of splits, it stands for each data set's own, less `full`
VALIDATION_ERROR = "reconstruction_validation"
UDR = ("udr", "udr_circular")  # they are scores of a setting's seeds together


class Selection(Settings):
    """Which runs a target shows. A key left out comes from `like`, and then from the study."""

    like: str | None = None
    datasets: Names | None = None
    only_on: Names | None = None  # keeps these data sets, and their replicas and sub-grids
    splits: Names | None = None
    methods: Names | None = None
    seeds: ByDataset[Seeds] | None = None
    max_seeds: PositiveInt | None = None
    method_max_seeds: dict[str, PositiveInt] | None = None
    recipe: ByDataset[str] | None = None
    method_recipe: dict[str, ByDataset[str]] | None = None
    hyperparameters: dict[str, Grids] | None = None
    dataset_hyperparameters: dict[str, dict[str, Grids]] | None = None
    select_on: Literal["validation", "reported"] | None = None
    select_by: str | None = None
    protocol: Protocol | None = None

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        if self.select_on == "reported" and self.select_by:
            raise ValueError(
                "`select_on: reported` lets each cell choose on its own score, and `select_by` "
                "names one score for the row. Leave one of them out."
            )
        return self

    def seeds_on(self, dataset: str) -> list[int]:
        """Of a filled selection, whose mappings name each of its data sets."""
        return value_for(self.seeds or [], [dataset], "seeds")

    def recipe_on(self, dataset: str, method: str) -> str:
        """Likewise."""
        given = (self.method_recipe or {}).get(method, self.recipe or "")
        return value_for(given, [dataset], "recipe")

    @property
    def recipe_entries(self) -> list[str | dict[str, str]]:
        """Its own, and then those of single methods."""
        return [self.recipe or "", *(self.method_recipe or {}).values()]

    @property
    def recipe_names(self) -> list[str]:
        return [name for given in self.recipe_entries for name in values_in(given)]

    @property
    def states_a_choice(self) -> bool:
        return bool(self.select_on or self.select_by)

    @property
    def chosen_by(self) -> str | None:
        """The score that the target names to pick one setting for a whole row, if any."""
        return self.select_by or (VALIDATION_ERROR if self.select_on == "validation" else None)

    @property
    def scores(self) -> list[str]:
        """The scores that it names: to choose by, and in a table to show."""
        return [self.chosen_by] if self.chosen_by else []

    @property
    def needs_udr(self) -> bool:
        return any(score in UDR for score in self.scores)

    @property
    def needs_pictures(self) -> bool:
        return False


class Table(Selection):
    """One row for each method and each value of `rows_by`; a cell is its best other setting."""

    title: str = ""
    layout: Literal["scores", "generalisation"] = "scores"
    metrics: Names = HEADLINE_METRICS
    rows_by: list[str] = []
    claims_of: Annotated[list[PaperTable], BeforeValidator(as_list)] = []
    compare_to: str | None = None

    @property
    def scores(self) -> list[str]:
        return super().scores + (self.metrics if self.layout == "scores" else [])


class Kind(NamedTuple):
    """What a kind of figure needs beside the scores, and whether it is also written as a GIF."""

    pictures: tuple[str, ...] = ()  # how the names of the stored arrays that it draws begin
    held_out_rows: bool = False
    animated: bool = False
    decoder: bool = False


# Each is drawn by the module of its name in cmcs/report/figures.
FIGURE_KINDS = {
    "curves": Kind(held_out_rows=True, decoder=True),
    "equal_fit": Kind(held_out_rows=True, decoder=True),
    "mig_curves": Kind(),
    "worst": Kind(("worst_",), held_out_rows=True, decoder=True),
    "worst_pivot": Kind(("worst_",), held_out_rows=True, decoder=True),
    "same_images": Kind(("shared_",), held_out_rows=True, decoder=True),
    "layers": Kind(("shared_", "routes"), held_out_rows=True, decoder=True),
    "recombination": Kind(("recombination_",), held_out_rows=True),
    "tradeoff": Kind(decoder=True),
    "traversal": Kind(("traversal",), animated=True, decoder=True),
    "circles": Kind(("sample_", "held_out_sample_")),
    "poster": Kind(("sample_",)),
}


class Figure(Selection):
    """A line or a panel for each method and each value of `rows_by`, at its best other setting."""

    kind: Literal[*FIGURE_KINDS]  # type: ignore[valid-type]
    rows_by: list[str] = []

    @property
    def needs_pictures(self) -> bool:
        return bool(FIGURE_KINDS[self.kind].pictures)

    @property
    def needs_held_out_rows(self) -> bool:
        return FIGURE_KINDS[self.kind].held_out_rows

    @property
    def needs_decoder(self) -> bool:
        return FIGURE_KINDS[self.kind].decoder

    @property
    def animated(self) -> bool:
        return FIGURE_KINDS[self.kind].animated
