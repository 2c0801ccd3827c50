"""Results as text, files, plots and pages."""

import lazy_loader

# The package offers `plot` as an attribute, without loading it before it is used.
__getattr__ = lazy_loader.attach(__name__, ["plot"])[0]
