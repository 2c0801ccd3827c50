"""The commands that print coefficients."""

import sys

import agreekit as ak
from agreekit.cli.options import Estimation, Files, Input, Output
from agreekit.cli.printing import emit_result


def kappa(
    *files: Files, how: Estimation | None = None, source: Input | None = None, output: Output | None = None
) -> None:
    """Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet coefficients."""
    fit = ak.kappa((source or Input()).read(files), **(how or Estimation()).keywords())
    emit_result(fit, output or Output())


def example() -> None:
    """Print a small file of simulated ratings to try the commands on."""
    sys.stdout.write(ak.EXAMPLE.read_text(encoding="utf-8"))
