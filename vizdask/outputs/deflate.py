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
_UNROLLED = 8

State = tuple[int, int, int]  # the finished bytes; and the bits beyond them, with their count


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
    stream = np.empty(7 * len(frame) * (frame.shape[1] + 1) + _SYMBOLS, np.uint8)
    size, checksum = _write(rows, _code_lengths(_tally(rows, _MATCHES)), _MATCHES, stream)
    stream = stream[: size + 4]
    stream[size:] = list(checksum.to_bytes(4, "big"))
    return stream


@kernel
def _scratch(width: int) -> tuple[Array, Array]:
    """For a row's differences, between some that no pixel has; and for where its runs start."""
    room = (width // 64 + 1) * 64
    return np.full(1 + room, 1 << 24, np.uint32), np.empty(room + _UNROLLED + 1, np.uint32)


@kernel
def _find_runs(rows: Array, row: int, differences: Array, starts: Array) -> int:
    """Returns how many there are. `starts` also gets the end of the last."""
    here, above, octets = rows[row], rows[max(row - 1, 0)], differences[1:].view(np.uint8)
    kept, width, count = np.uint8(255 if row else 0), len(here) // 4, 0
    for i in range(len(here)):
        octets[i] = here[i] - (above[i] & kept)
    for i in range(1, width + 1):
        differences[i] &= 0xFFFFFF
    for first in range(0, width + 1, 64):
        changes = 0
        for at in range(first, first + 64, 16):
            is_new = simd.load(differences, at, 16) != simd.load(differences, at + 1, 16)
            changes |= simd.bits(is_new) << (at - first)
        # Some beyond the last are written too, since the end of a short loop is mispredicted.
        place, count = count, count + simd.bit_count(changes)
        while place < count:
            for _ in range(_UNROLLED):
                starts[np.uint64(place)] = first + simd.lowest_bit(changes)
                place, changes = place + 1, changes & (changes - 1)
    return count - 1


@kernel
def _tally(rows: Array, matches: Array) -> Array:
    counts, width = np.ones(_SYMBOLS, np.int64), rows.shape[1] // 4
    differences, starts = _scratch(width)
    for row in range(min(len(rows), _SAMPLED_ROWS) // 2, len(rows), _SAMPLED_ROWS):
        for run in range(_find_runs(rows, row, differences, starts)):
            for shift in (0, 8, 16):
                counts[differences[starts[run] + 1] >> shift & 255] += 1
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
def _put(stream: Array, state: State, token: int) -> State:
    """It writes a whole word, of which the next one overwrites all but the finished bytes."""
    size, word, used = state
    word, used = word | token >> 8 << used, used + (token & 63)
    simd.store(stream, size, simd.reinterpret(simd.full(word, 1), np.uint8))
    return size + (used >> 3), word >> (used & 56), used & 7


@kernel
def _write(rows: Array, lengths: Array, matches: Array, stream: Array) -> tuple[int, int]:
    """Returns the number of bytes, and the Adler checksum that is to follow them."""
    symbols, repeats = _tokens(lengths, matches)
    # The zlib header, then one last block with 286 symbols, 3 distances and 19 kinds of length.
    state = _put(stream, (0, 0, 0), (0x0178 | (5 | 29 << 3 | 2 << 8 | 15 << 13) << 16) << 8 | 33)
    for kind in range(19):  # lengths take four bits each, and are never repeated
        state = _put(stream, state, (4 if kind >= 3 else 0) << 8 | 3)
    for length in lengths:
        state = _put(stream, state, _reversed(length, 4) << 8 | 4)
    for length in (1, 0, 1):  # the distance of one pixel is a 1
        state = _put(stream, state, _reversed(length, 4) << 8 | 4)

    width, total, totals = rows.shape[1] // 4, 1, 0
    differences, starts = _scratch(width)
    pixels, ends = differences[1:], starts[1:]
    for row in range(len(rows)):
        state = _put(stream, state, symbols[FILTER_UP])
        for run in range(_find_runs(rows, row, differences, starts)):
            pixel, size = pixels[starts[run]], np.int64(ends[run]) - starts[run] - 1
            token = _joined(symbols[pixel & 255], symbols[pixel >> 8 & 255])
            token = _joined(token, symbols[np.uint64(pixel >> 16)])
            while size > _MOST_REPEATS:
                state = _put(stream, state, _joined(token, repeats[_MOST_REPEATS]))
                token, size = 0, size - _MOST_REPEATS
            state = _put(stream, state, _joined(token, repeats[np.uint64(size)]))
        own, weighted = _byte_sums(pixels, width)
        totals = (totals + (3 * width + 1) * (total + FILTER_UP) + weighted) % _ADLER_BASE
        total = (total + FILTER_UP + own) % _ADLER_BASE
    size, _, used = _put(stream, state, symbols[_END])
    return size + (used > 0), totals << 16 | total


@kernel
def _byte_sums(pixels: Array, width: int) -> tuple[int, int]:
    """Of a row's bytes: their sum, and the sum of their running sums. Zeros may follow the row.

    Its lanes hold those of 50,000 pixels, six times the widest picture.
    """
    red = green = every = running = simd.full(np.uint32(0), 16)
    for first in range(0, width, 16):
        some = simd.load(pixels, first, 16)
        r, g, b = some & 255, some >> 8 & 255, some >> 16 & 255
        red, green, running, every = red + r, green + g, running + every, every + r + g + b
    total = weighted = np.int64(0)
    for lane in range(16):
        last = (width - 1) // 16 * 16 + lane  # this lane's last pixel
        weighted += 48 * np.int64(running[lane]) + (3 * (width - last) - 2) * np.int64(every[lane])
        weighted += 2 * np.int64(red[lane]) + np.int64(green[lane])
        total += np.int64(every[lane])
    return int(total), int(weighted)
