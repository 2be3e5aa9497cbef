"""Fits the planner's costs to what bench/conv_variants.lua measured, and prints them as a Lua table.

    fit_costs.py lua/lunacl/runtime/tuning/gpu_costs.lua TIMES.json... > new_costs.lua

The formula is that of lua/lunacl/linalg/costs.lua. The old table gives the costs that there are, and where the fit
starts. What matters is the order of a job's quickest variants, so the slow ones count for less.
"""
import json
import re
import sys

import numpy as np
from scipy.optimize import least_squares

HEADING = """--- Microseconds, written by bench/fit_costs.py. A pair is for a compute unit to issue one of what a work-group
--- counts, and for a work-group to wait for it.
"""


def read_costs(path):
    costs, kind = {}, None
    with open(path) as file:
        for line in file:
            if match := re.match(r"  (\w+) = {$", line):
                kind = match[1]
            elif match := re.match(r"    (\w+) = (.*),$", line):
                for side, number in enumerate(match[2].strip("{ }").split(",")):
                    costs[kind, match[1], side] = float(number)
    return costs


def read_times(paths):
    """Each variant that was timed, with the number of its job."""
    lines = [line for path in paths for line in open(path)]
    return [(job, row) for job, line in enumerate(lines) for row in json.loads(line)["variants"] if "microseconds" in row]


old, rows = read_costs(sys.argv[1]), read_times(sys.argv[2:])
column = {name: i for i, name in enumerate(old)}
issue, wait, memory, fixed, host = terms = np.zeros((5, len(rows), len(old)))
for i, (_, row) in enumerate(rows):
    kind, load, is_split = row["work"]["kind"], row["load"], row["load"]["parts"] > 1
    for name, count in row["work"]["counts"].items():
        issue[i, column[kind, name, 0]], wait[i, column[kind, name, 1]] = count * load["turns"], count * load["rounds"]
    for term, name, count in [
        (memory, "megabyte", load["megabytes"]),
        (memory, "spilt", load["spilt"]),
        (fixed, "start", 1),
        (fixed, "merge", is_split),
        (fixed, "part", is_split * load["parts"]),
        (fixed, "workspace", load["workspace"]),
        (host, "call", 1),
        (host, "second_launch", is_split),
    ]:
        term[i, column["common", name, 0]] = count

jobs, times = np.array([job for job, _ in rows]), np.array([row["microseconds"] for _, row in rows])
best = np.full(jobs.max() + 1, np.inf)
np.minimum.at(best, jobs, times)
# Counts differ by many powers of ten, so a cost is slight by its share of the times: under 1% of each.
reach = (terms.sum(axis=0) / times[:, None]).max(axis=0)
slight = np.divide(0.01, reach, out=np.full(len(old), 1e-12), where=reach > 0)
weights, start = np.sqrt(best[jobs] / times), np.log(np.maximum(list(old.values()), slight))
PULL = 0.03  # towards the old costs, which settles those that the measurements say little about


def estimate(logs):
    """The times, and the derivatives of their logarithms."""
    costs = np.exp(logs)
    sums = terms @ costs
    overlapped = np.sqrt((sums[:3] ** 2).sum(axis=0))
    device = sums[3] + overlapped
    sixth = device**6 + sums[4] ** 6
    shares = [*(device**5 * sums[:3] / overlapped), device**5, sums[4] ** 5]
    return sixth ** (1 / 6), sum((share / sixth)[:, None] * term for share, term in zip(shares, terms)) * costs


fit = least_squares(
    lambda logs: np.concatenate([weights * np.log(estimate(logs)[0] / times), PULL * (logs - start)]),
    start,
    lambda logs: np.vstack([weights[:, None] * estimate(logs)[1], PULL * np.eye(len(old))]),
    loss="soft_l1",
    f_scale=0.15,
    max_nfev=40,
)

written = np.array([float(f"{cost:.3g}") if cost > 1.01 * least else 0 for cost, least in zip(np.exp(fit.x), slight)])
estimates = estimate(np.log(np.maximum(written, 1e-30)))[0]
losses = np.array([times[jobs == job][estimates[jobs == job].argmin()] / best[job] for job in np.unique(jobs)])
print(f"The pick takes {np.exp(np.log(losses).mean()):.3f} times the best, and {losses.max():.2f} at worst.", file=sys.stderr)

table = {}
for (kind, name, _), cost in zip(old, written):
    table.setdefault(kind, {}).setdefault(name, []).append(f"{cost:g}")
print(HEADING + "return {")
for kind, costs in table.items():
    print(f"  {kind} = {{")
    for name, pair in costs.items():
        print(f"    {name} = {pair[0] if len(pair) == 1 else '{ ' + ', '.join(pair) + ' }'},")
    print("  },")
print("}")
