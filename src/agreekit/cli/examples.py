"""The command that prints the bundled examples."""

import csv

import agreekit as ak
from agreekit._util.writing import write_whole
from agreekit.cli import streams
from agreekit.cli.printing import Output
from agreekit.output.formats import CSV, TEXT
from agreekit.results.report import Report, Table


def example(*, study: bool = False, output: Output = Output()) -> None:
    """Print a small file of simulated ratings to try the commands on.

    Parameters
    ----------
    study
        Print a whole reader study, with several variables, two sessions and two sites.
    """
    path = ak.EXAMPLE_STUDY if study else ak.EXAMPLE
    text = path.read_text(encoding="utf-8")
    output.refuse_threshold()
    if output.check((str(path),)) not in (TEXT, CSV):
        header, *rows = csv.reader(text.splitlines())
        output.emit(Report({}, {"ratings": Table(tuple(header), [[cell or None for cell in row] for row in rows])}))
    elif output.output is None:
        streams.show(text)
    else:
        write_whole(output.output, text.encode())
