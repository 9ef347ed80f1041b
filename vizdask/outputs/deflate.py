"""A frame's rows as a zlib stream, with PNG's "up" filter.

Most pixels differ from the one above as their left neighbour does. So a row is written as runs of
one difference, with no search for matches: about twice as fast as ISA-L, into files as small.
RFC 1950 and 1951 give the format.
"""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.outputs import FILTER_UP

_END, _SYMBOLS = 256, 286
_LONGEST_CODE = 12  # so that a run's three literals and its match fit in one word
_MOST_REPEATS = 86  # pixels in the longest match
_SAMPLED_ROWS = 17  # one in so many sets the Huffman code
_ADLER_BASE = 65521


def _matches() -> Array:
    """For each number of repeated pixels: the length's symbol, its extra bits, and their count."""
    widths = np.append(np.arange(-4, 24).clip(min=0) // 4, 0)
    least = np.append(3 + np.cumsum(2 ** widths[:-1]) - 2 ** widths[:-1], 258)
    lengths = 3 * np.arange(_MOST_REPEATS + 1)
    kinds = least.searchsorted(lengths, "right") - 1
    return np.column_stack([_END + 1 + kinds, lengths - least[kinds], widths[kinds]])


_MATCHES = _matches()


def deflate_rows(frame: Array) -> Array:
    """Of (height, width, 4) bytes. The fourth of each pixel is left out."""
    rows = np.ascontiguousarray(frame).reshape(len(frame), -1)
    words = np.empty(len(frame) * (frame.shape[1] + 1) + _SYMBOLS, np.uint64)
    size, checksum = _write(rows, _code_lengths(_tally(rows, _MATCHES)), _MATCHES, words)
    stream = words.view(np.uint8)[: size + 4]
    stream[size:] = list(checksum.to_bytes(4, "big"))
    return stream


@kernel
def _scratch(width: int) -> tuple[Array, Array, Array]:
    """For a row's differences, for where they change, and for where its runs start."""
    changes = np.zeros(-(-width // 64) * 64, np.uint8)
    changes[0] = 1
    return np.empty(width, np.uint32), changes, np.empty(width + 1, np.uint32)


@kernel
def _find_runs(rows: Array, row: int, differences: Array, changes: Array, starts: Array) -> int:
    """Returns how many there are. `starts` also gets the end of the last."""
    here, above, octets = rows[row], rows[max(row - 1, 0)], differences.view(np.uint8)
    kept, later = np.uint8(255 if row else 0), changes[1:]
    for i in range(len(here)):
        octets[i] = here[i] - (above[i] & kept)
    for i in range(len(differences) - 1):
        later[i] = (differences[i] ^ differences[i + 1]) & 0xFFFFFF != 0
    count, eights = np.uint64(0), changes.view(np.int64)
    for block in range(len(eights) // 8):
        bits = 0
        for i in range(8):  # the product has the lowest bits of eight bytes in its highest
            bits |= (eights[8 * block + i] * 0x0102040810204080 >> 56 & 255) << 8 * i
        while bits:
            starts[count] = 64 * block + simd.lowest_bit(bits)
            count, bits = count + np.uint64(1), bits & (bits - 1)
    starts[count] = len(differences)
    return int(count)


@kernel
def _tally(rows: Array, matches: Array) -> Array:
    counts, width = np.ones(_SYMBOLS, np.int64), rows.shape[1] // 4
    differences, changes, starts = _scratch(width)
    for row in range(min(len(rows), _SAMPLED_ROWS) // 2, len(rows), _SAMPLED_ROWS):
        for run in range(_find_runs(rows, row, differences, changes, starts)):
            for shift in (0, 8, 16):
                counts[differences[starts[run]] >> shift & 255] += 1
            repeats = np.int64(starts[run + 1] - starts[run]) - 1
            counts[matches[_MOST_REPEATS, 0]] += repeats // _MOST_REPEATS
            counts[matches[repeats % _MOST_REPEATS, 0]] += repeats % _MOST_REPEATS > 0
    return counts


@kernel
def _code_lengths(counts: Array) -> Array:
    """Shortens the code that gains most for the room it takes, until the code is complete."""
    lengths, room = np.full(_SYMBOLS, _LONGEST_CODE), 2**_LONGEST_CODE - _SYMBOLS
    while room:
        best, most = 0, 0
        for symbol in range(_SYMBOLS):
            gain = counts[symbol] << lengths[symbol]
            if gain > most and 1 << (_LONGEST_CODE - lengths[symbol]) <= room:
                best, most = symbol, gain
        room -= 1 << (_LONGEST_CODE - lengths[best])
        lengths[best] -= 1
    return lengths


@kernel
def _reversed(code: int, length: int) -> int:
    """Huffman codes are packed from their highest bit."""
    result = 0
    for bit in range(length):
        result = result << 1 | code >> bit & 1
    return result


@kernel
def _tokens(lengths: Array, matches: Array) -> tuple[Array, Array]:
    """For each symbol, and for each number of repeats: its bits, shifted by 8, and their count."""
    symbols, repeats, code = np.empty(_SYMBOLS, np.int64), np.zeros(len(matches), np.int64), 0
    for length in range(1, _LONGEST_CODE + 1):
        for symbol in range(_SYMBOLS):
            if lengths[symbol] == length:
                symbols[symbol], code = _reversed(code, length) << 8 | length, code + 1
        code <<= 1
    for count in range(1, len(matches)):
        symbol, extra, width = matches[count]
        repeats[count] = _joined(_joined(symbols[symbol], extra << 8 | width), 1 << 8 | 1)
    return symbols, repeats


@kernel
def _joined(first: int, second: int) -> int:
    return (first | second >> 8 << 8 << (first & 63)) + (second & 63)


@kernel
def _put(words: Array, state: tuple[int, int], token: int) -> tuple[int, int]:
    """`state` is the number of bits written, and the last, unfinished word."""
    (position, word), bits, count = state, token >> 8, token & 63
    used = position & 63
    words[np.uint64(position >> 6)] = word = word | bits << used
    is_full = -((used + count) >> 6)  # a mask, since a branch would be mispredicted
    return position + count, (word & ~is_full) | (bits >> 1 >> (63 - used))


@kernel
def _write(rows: Array, lengths: Array, matches: Array, words: Array) -> tuple[int, int]:
    """Returns the number of bytes, and the Adler checksum that is to follow them."""
    symbols, repeats = _tokens(lengths, matches)
    # The zlib header, then one last block with 286 symbols, 3 distances and 19 kinds of length.
    state = _put(words, (0, 0), (0x0178 | (5 | 29 << 3 | 2 << 8 | 15 << 13) << 16) << 8 | 33)
    for kind in range(19):  # lengths take four bits each, and are never repeated
        state = _put(words, state, (4 if kind >= 3 else 0) << 8 | 3)
    for length in lengths:
        state = _put(words, state, _reversed(length, 4) << 8 | 4)
    for length in (1, 0, 1):  # the distance of one pixel is a 1
        state = _put(words, state, _reversed(length, 4) << 8 | 4)

    width, total, totals = rows.shape[1] // 4, 1, 0
    differences, changes, starts = _scratch(width)
    for row in range(len(rows)):
        state = _put(words, state, symbols[FILTER_UP])
        total = total % _ADLER_BASE + FILTER_UP
        totals = totals % _ADLER_BASE + total
        for run in range(_find_runs(rows, row, differences, changes, starts)):
            pixel, size = differences[starts[run]], np.int64(starts[run + 1] - starts[run])
            r, g, b = pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255
            totals += size * (3 * total + 3 * r + 2 * g + b) + 3 * (r + g + b) * (
                size * (size - 1) >> 1
            )
            total += size * (r + g + b)
            token = _joined(_joined(symbols[r & 255], symbols[g & 255]), symbols[b & 255])
            size -= 1
            while size > _MOST_REPEATS:
                state = _put(words, state, _joined(token, repeats[_MOST_REPEATS]))
                token, size = 0, size - _MOST_REPEATS
            state = _put(words, state, _joined(token, repeats[np.uint64(size)]))
    position, _ = _put(words, _put(words, state, symbols[_END]), 0)
    return (position + 7) >> 3, (totals % _ADLER_BASE) << 16 | total % _ADLER_BASE
