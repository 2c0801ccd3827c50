"""Times 2,000 bootstrap resamples and the jackknife for every measure and estimator, in processor seconds.

python benchmarks/cliffs_resampling.py [PATTERN]     # only the cases whose name matches this regular expression
"""

import warnings

from cliffs import chosen, in_words, seconds
from cliffs_cases import FITS, interval
from study import print_header, print_row

SIZES = ({"subjects": 200, "raters": 4, "categories": 4}, {"subjects": 2000, "raters": 5, "categories": 4})
METHODS = ("bootstrap", "jackknife")

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_header("Case", *(f"{size['subjects']:,} x {size['raters']}, {way}" for size in SIZES for way in METHODS))
    for name, (make, fit) in chosen(FITS).items():
        # The first run pays for the imports.
        seconds(make, interval(fit, method="bootstrap", resamples=2), SIZES[0])
        print_row(
            name, *(in_words(seconds(make, interval(fit, method=way), size), 2) for size in SIZES for way in METHODS)
        )
