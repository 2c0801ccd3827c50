"""The page that settles on one label, or one mask, for each subject."""

import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from htmltools import TagChild

from agreekit.analyses.consensus.masks import MaskConsensus
from agreekit.app.choices import Choices
from agreekit.app.pages.opened import Opened, with_result
from agreekit.app.results import Files, finished, repeating, saved, shown, table_files
from agreekit.app.tab import Tab


def consensus_page(tab: Tab) -> TagChild:
    opened = Opened(tab)
    found, is_masks = opened.found, opened.found.sheet is None
    settings = opened.settings("consensus", ["method"] if is_masks else ["gold", "method"])

    def result() -> TagChild:
        every: Files
        if is_masks:
            done = finished(tab, found.job("consensus", found.reading, settings.values()))
            every = {
                "Every subject's mask as a zip file": ("masks.zip", partial(_zipped, done.result, tab.uploads.root))
            }
        else:
            job = opened.job("consensus", settings.values() | {"top": opened.ratings.store.rows})
            # The command reads a column of known labels apart from the raters', and so on their scale.
            if found.design and (gold := job.options.get("gold")) in found.design.rated:
                job = replace(job, reading=Choices(job.reading).adding({"ignore": [gold]}).reading)
            done = finished(tab, job)
            every = {"Every subject's label as CSV": saved("labels.csv", partial(done.report.only, "labels"), done.job)}
        return [shown(settings, done, {**every, **table_files(done, "consensus")}), repeating(done.job)]

    return with_result(settings, settings.form(None if is_masks else opened.field), result)


def _zipped(found: MaskConsensus, private: Path) -> bytes:
    with tempfile.TemporaryDirectory(dir=private) as folder:
        found.save(masks := Path(folder, "masks"))
        return Path(shutil.make_archive(str(masks), "zip", masks)).read_bytes()
