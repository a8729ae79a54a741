"""Putting rows in order of falling score, exactly, without a full `argsort`.

numpy sorts plain integers several times faster than it finds an order. So each score becomes an
integer key, and the row's class and number ride in the key's low bits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from heldout.metrics.parallel import chunks, fill, lowest, over, sort_in_place
from heldout.metrics.sample import Array

_MAGNITUDE = 2**63 - 1
_GAP = 2**44
"""Kept between zero and the least magnitude, so that cutting low bits does not merge them."""
_ARGSORT_WINS = 2048
_FEW_NEAR_TIES = 2**21
"""With up to this many rows, their numbers take so few bits that scores need no closing up."""
_MIDDLE: dict[int, Array] = {4: np.array(2**30 - 1, np.int32), 8: np.array(2**62 - 1, np.int64)}
"""By a score's bytes. Keys that count down from here fill a signed type, which sorts faster."""
_ONE = np.array(1, np.uint8)


class Ordering(NamedTuple):
    """Rows from the highest score to the lowest."""

    positive: Array
    tied: Array | None
    """Whether each row but the last has the next one's score. None if no row has."""
    scores: Callable[[Array], Array]
    """The scores at some places in the order."""
    rows: Array | None = None
    """The row at each place, if it was asked for."""


class _Scale(NamedTuple):
    """Maps float64 scores to integers from 0 (the highest) up, using as few bits as it can."""

    floor: int
    """No magnitude but zero is this small, so the range below it is closed up."""
    zeros: int
    """Low bits that are zero in every score, as in whole numbers and former float32s."""
    positive: bool
    """Whether every score is above zero, so that its bits are in order as they are."""
    top: int = 0
    bits: int = 0

    @classmethod
    def survey(cls, scores: Array) -> "_Scale":
        def look(span: slice) -> tuple[int, int, float, float]:
            part = scores[span]
            magnitude = part.astype(np.float64, copy=False).view(np.uint64) & _MAGNITUDE
            used = int(np.bitwise_or.reduce(magnitude))
            magnitude -= 1  # Zero wraps round, out of the minimum's way.
            return used, int(magnitude.min()), part.max(), part.min()

        used, smallest, highs, lows = zip(*over(look, chunks(len(scores))), strict=True)
        zeros = min([(bits & -bits).bit_length() - 1 for bits in used if bits], default=0)
        scale = cls(max(min(*smallest, _MAGNITUDE) - _GAP, 0) >> zeros, zeros, min(lows) > 0)
        top, bottom = scale._signed(np.array([max(highs), min(lows)])).tolist()
        return scale._replace(top=top, bits=(top - bottom).bit_length())

    def _signed(self, scores: Array) -> Array:
        raw = scores.astype(np.float64, copy=False).view(np.int64)
        if self.positive and not self.zeros and not self.floor:
            return raw
        steps: Array = (raw if self.positive else raw & _MAGNITUDE) >> self.zeros
        steps -= self.floor
        if self.positive:
            return steps
        steps &= ~(steps >> 63)
        sign = raw >> 63
        steps ^= sign
        steps -= sign
        return steps

    def encode(self, scores: Array) -> Array:
        depth: Array = (self.top - self._signed(scores)).view(np.uint64)
        return depth

    def decode(self, depth: Array) -> Array:
        steps = self.top - depth.astype(np.int64)
        magnitude = ((np.abs(steps) + self.floor) << self.zeros).view(np.float64)
        return np.where(steps == 0, 0.0, np.copysign(magnitude, steps))


_AS_THEY_ARE = _Scale(floor=0, zeros=0, positive=True, top=_MAGNITUDE, bits=63)


def order_scores(positive: Array, scores: Array, *, with_rows: bool) -> Ordering:
    """Order finite float scores. Without `with_rows`, the keys may be narrower and sort faster."""
    count = len(scores)
    bits = scores.view(_MIDDLE[scores.itemsize].dtype)
    unsigned = (not with_rows or _ARGSORT_WINS < count <= _FEW_NEAR_TIES) and lowest(bits) >= 0
    if unsigned and not with_rows:
        return _order_unsigned(positive, bits, scores.dtype)
    if count <= _ARGSORT_WINS:
        rows = scores.argsort()[::-1]
        ranked = scores.take(rows)
        return Ordering(positive.take(rows), _any(ranked[1:] == ranked[:-1]), ranked.take, rows)

    scale = _AS_THEY_ARE if unsigned else _Scale.survey(scores)
    with_rows = with_rows or scale.bits == 64
    payload = 1 + (count.bit_length() if with_rows else 0)
    lost = max(0, scale.bits + payload - 64)

    def pack(span: slice) -> Array:
        keys = scale.encode(scores[span])
        if lost:
            keys >>= lost
        keys <<= payload
        if with_rows:
            keys |= np.arange(2 * span.start, 2 * span.stop, 2, dtype=np.uint64)
        keys |= positive[span]
        return keys.astype(np.uint32) if scale.bits + payload <= 32 else keys

    keys = fill(pack, count)
    classes, tied = _sort_keys(keys, payload)
    if not with_rows:
        return Ordering(classes, tied, lambda places: scale.decode(keys.take(places) >> 1))
    keys &= (1 << payload) - 1
    keys >>= 1
    rows = keys.view(np.intp) if keys.itemsize == 8 else keys.astype(np.intp)
    if lost and tied is not None and not (unsigned and _end_in_zeros(bits, lost)):
        tied = _settle_near_ties(scores, rows, classes, tied)
    return Ordering(classes, tied, lambda places: scores.take(rows.take(places)), rows)


def _end_in_zeros(bits: Array, count: int) -> bool:
    """Whether that many low bits are zero in every score, as in whole numbers and float32s."""
    return bits.itemsize == 4 or not np.bitwise_or.reduce(bits) % (1 << count)


def _order_unsigned(positive: Array, bits: Array, floats: np.dtype) -> Ordering:
    """With no negative score, the bits are in order as they are and the sign bit is free."""
    middle = _MIDDLE[bits.itemsize]

    def pack(span: slice) -> Array:
        keys: Array = middle - bits[span]
        keys += keys
        keys |= positive[span]
        return keys

    keys = fill(pack, len(bits))
    classes, tied = _sort_keys(keys, 1)
    return Ordering(classes, tied, lambda places: (middle - (keys.take(places) >> 1)).view(floats))


def _sort_keys(keys: Array, payload: int) -> tuple[Array, Array | None]:
    sort_in_place(keys)
    words: Array = keys.view(np.uint64 if keys.itemsize == 8 else np.uint32)
    above, below = words[:-1], words[1:]
    classes = fill(lambda span: keys[span].astype(np.uint8) & _ONE, len(keys)).view(np.bool_)
    tied = fill(lambda span: (above[span] ^ below[span]) < (1 << payload), len(above))
    return classes, _any(tied)


def _settle_near_ties(scores: Array, rows: Array, classes: Array, tied: Array) -> Array | None:
    """Reorder, in place, the rows whose keys agree only because their last bits were cut."""
    doubtful = np.append(tied, False)
    doubtful[1:] |= tied
    places = doubtful.nonzero()[0]
    exact = fill(lambda span: scores.take(rows.take(places[span])), len(places))
    if (exact[1:] > exact[:-1]).any():
        order = exact.argsort()[::-1]
        source = places.take(order)
        rows[places], classes[places] = rows.take(source), classes.take(source)
        exact = exact.take(order)
    tied[places[:-1]] = exact[1:] == exact[:-1]
    return _any(tied)


def _any(tied: Array) -> Array | None:
    return tied if np.count_nonzero(tied) else None


def stable_order(codes: Array) -> Array:
    """The rows in order of their non-negative integer codes, and in their own order within one."""
    if codes.itemsize <= 2:  # numpy has a radix sort for these.
        return codes.argsort(kind="stable")
    shift = len(codes).bit_length()
    keys = fill(
        lambda span: codes[span].astype(np.int64) << shift | np.arange(span.start, span.stop),
        len(codes),
    )
    sort_in_place(keys)
    keys &= (1 << shift) - 1
    return keys
