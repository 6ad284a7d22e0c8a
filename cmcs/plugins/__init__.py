"""Users' Python files. They are read once, when a study is planned, and only that text is run."""

from cmcs.plugins.loading import explained, load
from cmcs.plugins.reading import read_source, unfollowed_imports
from cmcs.plugins.source import Source

__all__ = ["Source", "explained", "load", "read_source", "unfollowed_imports"]
