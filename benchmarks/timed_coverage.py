"""Coverage of the 95% intervals of kappa on time and of event F1: python benchmarks/timed_coverage.py [studies].

A population of recordings is simulated for each design, and the truth is its own figure. Each study draws from it.
"""

import sys
import warnings

import numpy as np

import agreekit as ak

POPULATION, TOLERANCE = 3000, 1.0
# Coders, the chance of a wrong code, the spread of an edge in seconds, and that of a recording's log length.
DESIGNS = {
    "two coders": (2, 0.15, 0.7, 0.0),
    "nearly perfect": (2, 0.01, 0.2, 0.0),
    "poor": (2, 0.5, 2.0, 0.0),
    "unequal lengths": (2, 0.15, 0.7, 0.8),
    "three coders": (3, 0.15, 0.7, 0.0),
}


def recording(random, coders, wrong, jitter, spread):
    """Recordings differ in how common each code is and in how hard they are to code. State 0 is no code."""
    edges = np.cumsum(random.exponential(10, max(round(15 * random.lognormal(0, spread)), 2)))
    states, hardness = random.choice(4, len(edges), p=random.dirichlet([4, 4, 2, 1])), random.gamma(3, 1 / 3)
    cells = []
    for _ in range(coders):
        own = np.sort(np.clip(edges[:-1] + random.normal(0, jitter * hardness, len(edges) - 1), 0, edges[-1]))
        seen = np.where(random.random(len(edges)) < wrong * hardness, random.integers(4, size=len(edges)), states)
        segments = zip([0, *own.tolist()], [*own.tolist(), edges[-1]], seen.tolist(), strict=True)
        cells.append([segment for segment in segments if segment[2]])
    return cells


def main(studies):
    warnings.simplefilter("ignore", ak.AgreementWarning)
    print("| Design | Recordings | Kappa | Covered | Event F1 | Covered |\n|---|---|---|---|---|---|")
    for name, design in DESIGNS.items():
        random = np.random.default_rng(0)
        population = [recording(random, *design) for _ in range(POPULATION)]
        truth = ak.time_agreement(population, tolerance=TOLERANCE).estimate
        for size in (10, 30):
            covered = dict.fromkeys(truth, 0)
            for _ in range(studies):
                study = [population[at] for at in random.integers(POPULATION, size=size)]
                for figure, (lower, upper) in ak.time_agreement(study, tolerance=TOLERANCE).confint().items():
                    covered[figure] += lower <= truth[figure] <= upper
            cells = " | ".join(f"{truth[figure]:.2f} | {covered[figure] / studies:.1%}" for figure in truth)
            print(f"| {name} | {size} | {cells} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
