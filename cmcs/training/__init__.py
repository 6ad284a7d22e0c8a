"""The one training loop, its checkpoints and its devices. It knows no particular method."""
