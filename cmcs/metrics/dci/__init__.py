"""DCI: its three scores in `measures`, and the boosted trees that they rest on."""
