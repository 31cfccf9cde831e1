"""Which derivatives travel through the network, and Leibniz's rule among them."""

from collections.abc import Iterable
from functools import cache
from itertools import groupby, product
from math import comb, prod

from solvers.problem.algebra.symbols import Orders

Products = list[tuple[int, int, int, float]]
"""Entries (channel, first, second, factor): `channel` gains factor * first * second."""


def _below(orders: Orders) -> Iterable[Orders]:
    return product(*(range(order + 1) for order in orders))


def _minus(orders: Orders, part: Orders) -> Orders:
    return tuple(a - b for a, b in zip(orders, part, strict=True))


def _binomial(orders: Orders, part: Orders) -> float:
    return prod(map(comb, orders, part))


class Jets:
    """Derivatives as numbered channels: the value first, then by total order, with every lower one present."""

    def __init__(self, orders: frozenset[Orders]) -> None:
        self.orders = sorted({lower for wanted in orders for lower in _below(wanted)}, key=lambda o: (sum(o), o))
        self.channel = {orders: channel for channel, orders in enumerate(self.orders)}
        self.levels = [[self.channel[o] for o in same] for _, same in groupby(self.orders[1:], key=sum)]
        self.leibniz: Products = [
            (self.channel[whole], self.channel[part], self.channel[_minus(whole, part)], _binomial(whole, part))
            for whole in self.orders
            for part in _below(whole)
        ]
        """All terms of the derivatives of a product."""
        self.transposed = [
            [(whole, rest, factor) for whole, part, rest, factor in self.leibniz if part == channel and rest]
            for channel in range(len(self))
        ]
        """For each channel, the higher ones of a product that it enters, with the other factor's channel."""
        self.chain = [[term for channel in level for term in self._chain(channel)] for level in self.levels]
        """For each level, the terms of f(z)'s derivatives as derivative of f'(z) times derivative of z."""
        self.square: list[Products] = [
            [(c, a, b, factor * (1 + (a < b))) for c, a, b, factor in self.leibniz if c in level and 0 < a <= b]
            for level in self.levels
        ]
        """For each level, the terms of a square's derivatives. Like `chain`, without those with a plain value."""

    def __len__(self) -> int:
        return len(self.orders)

    def _chain(self, channel: int) -> Products:
        whole = self.orders[channel]
        axis = next(axis for axis, order in enumerate(whole) if order)
        lower = tuple(order - (index == axis) for index, order in enumerate(whole))
        return [
            (channel, self.channel[part], self.channel[_minus(whole, part)], _binomial(lower, part))
            for part in _below(lower)
            if any(part)
        ]


_shared = cache(Jets)


def jets_for(orders: Iterable[Orders]) -> Jets:
    return _shared(frozenset(orders))
