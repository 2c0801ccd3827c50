"""Write the bundled examples again: python benchmarks/make_example.py"""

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

PATIENTS = 60
generator = np.random.default_rng(11)
rows = [["simulated_patient_id", "site", "reader", "session", "size_mm", "grade", "enhancing"]]
for patient in range(PATIENTS):
    size, severity, uptake = generator.normal(32, 8), *generator.standard_normal(2)
    # The scans from the second site are harder to read.
    site, noise = ("North", 1.0) if patient < PATIENTS // 2 else ("South", 1.6)
    for reader, offset in {"A": 0.0, "B": 1.5, "C": -0.8}.items():
        view = noise * generator.standard_normal(3) * [1.8, 0.3, 0.35]
        for session in (1, 2):
            seen = [size + offset, severity, uptake] + view + noise * generator.standard_normal(3) * [1.2, 0.2, 0.25]
            grade, enhancing = 1 + np.digitize(seen[1], [-0.9, 0, 0.8]), "yes" if seen[2] > 0.2 else "no"
            rows.append([f"P{patient + 1:02}", site, reader, str(session), f"{seen[0]:.1f}", str(grade), enhancing])
ak.EXAMPLE_STUDY.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
