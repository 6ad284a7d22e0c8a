"""What one rule of the workflow does, and the locks and resources that it needs."""

import atexit
import gc

# Jobs and the controller spend a sixth of their start on collecting garbage among the many lasting
# objects that torch and Snakemake create, and again at exit. A notebook never imports this room.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
