"""One random study, written in the many ways in which people lay theirs out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import agreekit as ak

# The words for a subject, a rater, a rating, a variable and a session. Several are in no list that agreekit has.
LANGUAGES = {
    "English": ("case", "rater", "rating", "question", "session"),
    "German": ("Fall", "Bewerter", "Urteil", "Merkmal", "Sitzung"),
    "Spanish": ("caso", "evaluador", "nota", "criterio", "sesión"),
    "Finnish": ("tapaus", "arvioija", "arvo", "kysymys", "kerta"),
    "Turkish": ("olgu", "hakem", "puan", "soru", "oturum"),
    "Japanese": ("症例", "判定者", "点数", "質問", "回目"),
    "none": ("zq", "wv", "xk", "jy", "uo"),
}
NAMES = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo"]
VARIABLES = ["edema", "shape", "margin"]
WORDS = np.array(["absent", "faint", "clear", "marked", "extreme"], dtype=object)


@dataclass
class RandomStudy:
    """`ratings[variable]` is sessions x subjects x raters."""

    ratings: dict
    subjects: list
    raters: list
    words: tuple
    generator: np.random.Generator

    @classmethod
    def of(cls, seed, language, variables=1, sessions=1):
        generator, words = np.random.default_rng(seed), LANGUAGES[language]
        subjects, raters = int(generator.integers(15, 80)), int(generator.integers(2, 6))
        ratings, gaps = {}, generator.choice([0, 0, 0.1])
        for name in VARIABLES[:variables]:
            categories, skill = int(generator.integers(2, 6)), generator.uniform(0.55, 0.95)
            x = ak.simulate.guess_or_know(subjects, raters * sessions, categories, skill=skill, seed=generator)
            cells = (
                WORDS[x.astype(int) - 1] if generator.random() < 0.4 else x.astype(int) - generator.integers(2)
            ).astype(object)
            cells[generator.random(x.shape) < gaps] = None
            ratings[name] = cells.reshape(subjects, sessions, raters).swapaxes(0, 1)
        ids = [[number, f"P{number:03}", 1000 + 7 * number][seed % 3] for number in range(1, subjects + 1)]
        names = NAMES[:raters] if generator.random() < 0.5 else [f"{words[1]}{number + 1}" for number in range(raters)]
        return cls(ratings, ids, names, words, generator)

    def truth(self):
        """Krippendorff's alpha of each variable, since it needs no names of raters."""
        return sorted(alpha(np.concatenate(cells).tolist()) for cells in self.ratings.values())

    def records(self):
        subject, rater, rating, variable, session = self.words
        rows = [
            (self.subjects[row], self.raters[column], name, occasion + 1, cell)
            for name, cells in self.ratings.items()
            for (occasion, row, column), cell in np.ndenumerate(cells)
        ]
        return pd.DataFrame(rows, columns=[subject, rater, variable, session, rating], dtype=object)

    def shuffled(self, table):
        return table.sample(frac=1, random_state=self.generator) if self.generator.random() < 0.5 else table

    def with_covariate(self, table):
        """Half of the tables also say how old each subject is."""
        if self.generator.random() < 0.5:
            return table
        ages = dict(zip(self.subjects, self.generator.integers(30, 90, len(self.subjects)).tolist(), strict=True))
        return table.assign(ikä=table[self.words[0]].map(ages))

    def in_columns(self, header, keys=()):
        """With the raters in the header, and in the rows the subject and the other `keys`."""
        subject, rater, rating, variable, session = self.words
        records = self.records()
        records["header"] = [
            header.format(rater=who, variable=what, session=f"{session}{when}")
            for who, what, when in zip(records[rater], records[variable], records[session], strict=True)
        ]
        table = records.pivot(index=[subject, *keys], columns="header", values=rating)
        return table[list(dict.fromkeys(records["header"]))].reset_index().rename_axis(None, axis=1)


def alpha(ratings):
    return float(ak.krippendorff_alpha(ratings, level="nominal"))


def wide(study):
    return study.with_covariate(study.in_columns("{rater}"))


def wide_without_ids(study):
    return study.in_columns("{rater}").iloc[:, 1:]


def turned(study):
    table = study.in_columns("{rater}").set_index(study.words[0]).T.add_prefix(study.words[0])
    return table.rename_axis(study.words[1]).rename_axis(None, axis=1).reset_index()


def long(study):
    columns = [study.words[place] for place in study.generator.permutation(3)]
    return study.with_covariate(study.shuffled(study.records()[columns].dropna()))


def long_with_numbered_raters(study):
    table = long(study)
    return table.assign(**{study.words[1]: table[study.words[1]].map(study.raters.index) + 1})


def unnamed(study):
    return study.records()[[study.words[0], study.words[2]]].dropna()


def counts(study):
    table = unnamed(study)
    return pd.crosstab(table[study.words[0]], "is " + table[study.words[2]].astype(str)).reset_index()


def frequencies(study):
    table = wide_without_ids(study).dropna(how="all")
    return table.groupby(list(table), dropna=False).size().rename("määrä").reset_index()


def variable_then_rater(study):
    return study.with_covariate(study.in_columns("{variable}_{rater}"))


def rater_then_variable(study):
    return study.in_columns("{rater} {variable}")


def variables_in_columns(study):
    subject, rater, rating, variable, _ = study.words
    table = study.records().pivot(index=[subject, rater], columns=variable, values=rating)
    return study.with_covariate(study.shuffled(table.reset_index().rename_axis(None, axis=1)))


def variables_in_rows(study):
    return study.shuffled(study.records().drop(columns=study.words[4]).dropna())


def variables_in_rows_and_raters_in_columns(study):
    return study.in_columns("{rater}", [study.words[3]])


def sessions_in_columns(study):
    return study.in_columns("{rater}_{session}")


def sessions_in_rows(study):
    return study.shuffled(study.records().drop(columns=study.words[3]).dropna())


def variables_and_sessions_in_columns(study):
    return study.in_columns("{variable}_{rater}_{session}")


def file_per_rater(study):
    table = variables_in_columns(study)
    return {name: rows.drop(columns=study.words[1]) for name, rows in table.groupby(study.words[1])}


# Each with its numbers of variables and of sessions.
LAYOUTS = {
    **dict.fromkeys(
        [wide, wide_without_ids, turned, long, long_with_numbered_raters, unnamed, counts, frequencies], (1, 1)
    ),
    **dict.fromkeys([variable_then_rater, variables_in_columns, variables_in_rows_and_raters_in_columns], (2, 1)),
    **dict.fromkeys([rater_then_variable, variables_in_rows, file_per_rater], (3, 1)),
    **dict.fromkeys([sessions_in_columns, sessions_in_rows], (1, 2)),
    variables_and_sessions_in_columns: (2, 2),
}
