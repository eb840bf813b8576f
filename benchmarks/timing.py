"""CPU time measurement on one thread. Import this module before NumPy, which reads the thread count once."""

import os
import time

ROUND_COUNT = 10

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


def measure_mean_seconds(functions, inputs):
    """Call each function once on each input, and measure its CPU time.

    The functions alternate over `ROUND_COUNT` rounds, so that a change in machine load affects all equally.

    Args:
        functions: Functions of one argument, by name.
        inputs: A sequence of arguments.

    Returns:
        The mean CPU seconds per input, by function name.
    """
    total_seconds = dict.fromkeys(functions, 0.0)
    for round_index in range(ROUND_COUNT):
        for name, function in functions.items():
            start_time = time.process_time()
            for argument in inputs[round_index::ROUND_COUNT]:
                function(argument)
            total_seconds[name] += time.process_time() - start_time
    return {name: seconds / len(inputs) for name, seconds in total_seconds.items()}
