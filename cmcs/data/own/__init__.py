"""The user's own images and labels."""
