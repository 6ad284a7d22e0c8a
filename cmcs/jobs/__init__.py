"""What one rule of the workflow does, and the locks and resources that it needs."""
