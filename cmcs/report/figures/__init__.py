"""One module for each kind in `FIGURE_KINDS`, with its `TITLE`, `CAPTION` and `draw(plan, picks)`.

An animated kind also has `frames(plan, picks)`.
"""
