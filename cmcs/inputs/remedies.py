"""What a message may advise: each entry point has its own options."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Remedies:
    """Phrases in the imperative. In `ignore`, {} stands for a column's name, quoted."""

    what: str  # the table's role
    choose: str
    ignore: str
    order: str
    bins: str
    equal_counts: str

    def leave_out(self, name: str) -> str:
        return self.ignore.format(repr(name))


COMMAND_FACTORS = Remedies(
    what="factors",
    choose="name the factors with --factors",
    ignore="add --ignore {}",
    order="number its levels 0, 1, 2 and so on",
    bins="add --bins 10",
    equal_counts="leave out --binning",
)
COMMAND_CODES = replace(COMMAND_FACTORS, what="codes", choose="name the codes with --codes")

PYTHON_FACTORS = Remedies(
    what="factors",
    choose="name the factors with factor_columns=",
    ignore="pass ignore={}",
    order="make it an ordered pandas Categorical",
    bins="pass bins=10",
    equal_counts="leave out binning=",
)
PYTHON_CODES = replace(PYTHON_FACTORS, what="codes", choose="name the codes with code_columns=")

OWN_DATA = Remedies(
    what="factors",
    choose="name the factors in `columns`",
    ignore="set `ignore: true` for {} under `factors`",
    order="list its levels in this factor's `order`",
    bins="set `bins`",
    equal_counts="set `binning: counts`, or list their edges",
)

OWN_CODES = replace(
    OWN_DATA,
    what="codes",
    choose="save them as the array `codes`",
    ignore="remove {} from the file",
)
