"""Results in; tables, figures, claims and one page out. No torch."""
