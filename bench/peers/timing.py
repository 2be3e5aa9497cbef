"""Wall-clock timing, with the device drained at both ends."""
import statistics
import time

RUNS = 5


def seconds(work, calls, wait):
    """The median of several runs. The first two have one call each, to warm up and to see how slow it is."""
    times = []
    while len(times) < 2 + RUNS:
        count = 1 if len(times) < 2 or times[1] > 0.005 else calls
        wait()
        start = time.perf_counter()
        for _ in range(count):
            work()
        wait()
        times.append((time.perf_counter() - start) / count)
    return statistics.median(times[2:])
