"""Data sets drawn from their labels: each module has `render(labels)` and a `REVISION`."""
