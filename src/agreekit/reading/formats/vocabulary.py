"""A number for each of millions of texts, equal for equal texts, worked out on their bytes.

Polars can do this too, but it takes longer to import than a small file takes to analyse.
"""

from collections.abc import Iterator

import numpy as np

from agreekit._util.arrays import Array, Bools, Ints

# Neither byte occurs in UTF-8. The first ends each text, and the second fills its last words.
END, _FILL = 0xFE, 0xFF
_WORD = 8
# The number of a text of one byte is that byte plus 2. For an empty text, the `END` before it then gives 0.
_SHORT = 128 + 2
_FILLED = np.uint64(2**64 - 1)
# 2**64 over the golden ratio, the multiplier of Fibonacci hashing.
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Texts:
    """Bytes of UTF-8 with `END` after each text, at these `stops`, made ready for any vocabulary."""

    def __init__(self, block: Array, stops: Ints) -> None:
        self.short_numbers: Ints = (block.take(stops - 1) + np.uint8(2)).astype(np.int32)
        self.longer = list(_by_width(block, stops))


class Vocabulary:
    """The distinct texts so far, end to end in words of 64 bits. A text's number is the place of its first word.

    It is a chain of hash tables, each filled for many texts at once. A text whose slot in one table belongs to another
    text goes on to the next, so a hash never decides that two texts are equal.

    The number 0 is the empty text. Most ratings are a single byte, so those texts come next and need no table.
    """

    def __init__(self, total_bytes: int) -> None:
        self._words = np.full(_SHORT, _FILLED << 16 | END << 8, dtype="<u8") | np.arange(_SHORT, dtype="<u8") - 2
        self._words[0] = _FILLED << 8 | END
        self._used, self._added = _SHORT, [range(1), range(2, _SHORT)]
        self._tables: list[Ints] = []
        # Roomy tables save turns, but those for a large file must not take much memory.
        self._bits = max(14, min(total_bytes.bit_length() - 2, 22), total_bytes.bit_length() - 5)

    def numbers(self, texts: Texts) -> Ints:
        numbers = texts.short_numbers
        for places, words in texts.longer:
            turn = 0
            while len(places):
                numbers[places] = found = self._holders(words, turn)
                held = self._words.take(found + np.arange(len(words))[:, None], mode="clip")
                left = np.flatnonzero((held != words).any(axis=0))
                places, words, turn = places[left], words.take(left, axis=1), turn + 1
        return numbers

    def _holders(self, words: Array, turn: int) -> Ints:
        """The number of the text that holds each text's slot in this table, once the free slots are given out."""
        bits = self._bits - min(turn, 3)
        if turn == len(self._tables):
            self._tables.append(np.zeros(1 << bits, dtype=np.int32))
        mixed = words * np.cumprod(np.full(len(words), _MIX + np.uint64(2 * turn)))[:, None]
        mixed ^= mixed >> 32
        table, slots = self._tables[turn], (mixed.sum(axis=0) * _MIX >> 64 - bits).view(np.intp)
        found: Ints = table.take(slots, mode="clip")
        if len(new := np.flatnonzero(found == 0)):
            free = slots[new]
            # Of several texts that ask for one slot, one gets it.
            table[free] = new
            winners = new[table[free] == new]
            table[slots[winners]] = self._add(words.take(winners, axis=1))
            found[new] = table[free]
        return found

    def _add(self, words: Array) -> Ints:
        start, self._used = self._used, self._used + words.size
        if self._used > len(self._words):
            earlier, self._words = self._words[:start], np.empty(2 * self._used, dtype="<u8")
            self._words[:start] = earlier
        self._words[start : self._used] = words.T.ravel()
        self._added.append(range(start, self._used, len(words)))
        return np.arange(start, self._used, len(words))

    def closed(self) -> tuple[Array, Bools, Ints]:
        """The distinct texts, which of them are blank, and for each number its text's place. No more can be added."""
        self._tables.clear()
        texts: list[str] = []
        for part in self._added:
            words = self._words[part.start : part.stop].tobytes().translate(None, bytes([_FILL]))
            texts += words.decode(errors="surrogateescape").split(chr(0xDC00 + END))[:-1]
        numbers = np.concatenate([np.arange(part.start, part.stop, part.step, dtype=np.int32) for part in self._added])
        places, found = np.empty(self._used, dtype=np.int32), np.fromiter(texts, object, len(texts))
        places[numbers] = np.arange(len(numbers), dtype=np.int32)
        # As signed numbers, the bytes that white space can start with are all up to that of a space.
        is_blank = self._words.view(np.int8)[::_WORD][numbers] <= ord(" ")
        is_blank[is_blank] = [not text.strip() for text in found[is_blank].tolist()]
        return found, is_blank, places


def _by_width(block: Array, stops: Ints) -> Iterator[tuple[Ints, Array]]:
    """The places of the longer texts that fit in 1, 2, 4 or more words with their `END`, and their words as columns."""
    lengths = np.diff(stops, prepend=-1)
    longest = int(lengths.max(initial=0))
    padded = np.append(block, np.empty(_WORD, dtype=np.uint8))
    from_each_byte: Array = np.ndarray(len(block), "<u8", padded, strides=(1,)).copy()
    done, size = 2, _WORD
    while done < longest:
        if len(places := np.flatnonzero((done < lengths) & (lengths <= size))):
            left = lengths.take(places, mode="clip") - np.arange(0, size, _WORD)[:, None]
            words = from_each_byte.take(stops.take(places, mode="clip") + 1 - left, mode="clip")
            words |= _FILLED << (8 * np.maximum(left, 0)).view(np.uint64)
            yield places, words
        done, size = size, 2 * size
