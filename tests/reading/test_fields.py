"""Delimited text is cut into the same cells as Python's csv module cuts it into."""

import csv
import io
import random

import numpy as np
import pytest

import agreekit as ak
from agreekit.reading.formats import fields, vocabulary
from agreekit.reading.formats.vocabulary import END, Texts, Vocabulary


def cut(text, delimiter):
    rows = []
    for block, ends, widths in fields.blocks_of_rows(text.encode(), delimiter):
        assert ends.tolist() == np.flatnonzero(block == END).tolist()
        cells = iter(block.tobytes().split(bytes([END])))
        rows += [[next(cells).decode() for _ in range(width)] for width in widths]
    return rows


@pytest.mark.parametrize("block_bytes", [1, 7, 1000])
@pytest.mark.parametrize("delimiter", [",", "\t", " ", "§", "；"])  # noqa: RUF001
def test_any_text_is_cut_or_refused_as_the_csv_module_does_it(monkeypatch, delimiter, block_bytes):
    monkeypatch.setattr(fields, "_BLOCK_BYTES", block_bytes)
    rng, refused = random.Random(block_bytes), 0
    pieces = [delimiter, delimiter, '"', '""', f'"{delimiter}"', " ", "\n", "\r", "\r\n", "a", "\0", "é", "©", "！"]  # noqa: RUF001
    for _ in range(600):
        text = "".join(rng.choices(pieces, k=rng.randrange(16)))
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
        try:
            expected = [row or [""] for row in reader]
        except csv.Error:
            refused += 1
            with pytest.raises(ak.AgreementError, match=f"at or before line {reader.line_num}\\."):
                cut(text, delimiter)
        else:
            assert cut(text, delimiter) == expected, text
    assert 50 < refused < 550


@pytest.mark.parametrize(("size", "hashes_collide"), [(60_000, False), (200, True)])
def test_each_text_comes_back_from_its_number_and_has_only_one(monkeypatch, size, hashes_collide):
    if hashes_collide:
        monkeypatch.setattr(vocabulary, "_MIX", np.uint64(0))
    rng = random.Random(0)
    lengths = [0, 1, 6, 7, 8, 9, 15, 16, 17, 40, 300]
    given = ["".join(rng.choices("aé\0b \u3000", [20, 1, 1, 8, 2, 2], k=rng.choice(lengths))) for _ in range(size)]
    known = Vocabulary(0)
    blocks = (b"".join(text.encode() + bytes([END]) for text in given[at : at + 5000]) for at in range(0, size, 5000))
    blocks = [np.frombuffer(block, dtype=np.uint8) for block in blocks]
    numbers = np.concatenate([known.numbers(Texts(block, np.flatnonzero(block == END))) for block in blocks])
    texts, is_blank, places = known.closed()
    assert texts[places[numbers]].tolist() == given
    assert is_blank.tolist() == [not text.strip() for text in texts]
    assert sorted(texts) == sorted({*given, *map(chr, range(128))})
