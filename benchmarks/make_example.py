"""Write the bundled example again: python benchmarks/make_example.py"""

import numpy as np

import agreekit as ak

LABELS = ["none", "mild", "moderate", "severe"]
SCANS = 120

ratings = ak.simulate.latent_normal(
    SCANS, 5, [0.35, 0.25, 0.2, 0.2], correlation=0.9, bias=[0, 0.1, -0.1, 0, 0], seed=3
)
# The last rater is careless on a third of the scans, so that the diagnostics have something to find.
generator = np.random.default_rng(3)
careless = generator.random(SCANS) < 1 / 3
ratings[careless, -1] = generator.integers(1, 5, careless.sum())
ratings = ak.simulate.missing_completely_at_random(ratings, 0.15, seed=3)

rows = [["simulated_scan_id", *(f"reader_{letter}" for letter in "abcde")]]
rows += [
    [f"scan{number:03}", *("" if np.isnan(rating) else LABELS[int(rating) - 1] for rating in row)]
    for number, row in enumerate(ratings, 1)
]
ak.EXAMPLE.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
