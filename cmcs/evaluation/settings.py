"""The `evaluation:` block of a configuration. Importing this loads no torch."""

from pydantic import Field

from cmcs.settings import Settings

# Raise it whenever a change alters codes, errors or pictures, so that they are made again.
REVISION = 1


class EvaluationSettings(Settings):
    """`rows` caps, by a seeded sample, the training rows encoded and the held-out rows scored."""

    rows: int | None = Field(None, ge=100)
