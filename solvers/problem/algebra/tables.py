"""Tables as functions in expressions."""

from types import ModuleType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
import sympy
from sympy.core.function import FunctionClass

from solvers.problem.algebra.laws import Law
from solvers.problem.algebra.nodes import number

Orders = tuple[int, ...]

_KINDS: WeakValueDictionary[str, type["Tabulated"]] = WeakValueDictionary()


class Tabulated(sympy.Function):
    """A table's value or derivative. Each has a class of its own, as sympy wants of functions."""

    law: ClassVar[Law]
    orders: ClassVar[Orders | None]
    """How often it is differentiated by each argument. With None it is `Law.excess` instead."""

    @classmethod
    def eval(cls, *arguments: sympy.Expr) -> sympy.Expr | None:
        if cls.orders and max(cls.orders) > {"hold": 0, "linear": 1, "smooth": 3}[cls.law.between]:
            return sympy.S.Zero
        if all(argument.is_Number for argument in arguments):
            return number(float(cls.evaluate(np, *map(float, arguments))))
        return None

    @classmethod
    def evaluate(cls, library: ModuleType, *arguments: Any) -> Any:
        """On arrays of numpy or torch. Autograd sees the first derivatives."""
        tensors = [] if library is np else [argument for argument in arguments if library.is_tensor(argument)]
        host = np.broadcast_arrays(*(a.detach().cpu().numpy() if hasattr(a, "detach") else a for a in arguments))
        at = np.column_stack([column.ravel() for column in host]).astype(float)
        values = (cls.law.excess(at) if cls.orders is None else cls.law(at, cls.orders)).reshape(host[0].shape)
        if not tensors:
            return values
        result = library.as_tensor(values, dtype=tensors[0].dtype, device=tensors[0].device)
        for index, argument in enumerate(arguments):
            if getattr(argument, "requires_grad", False) and cls.orders is not None:
                slope = tabulated(cls.law, _raised(cls.orders, index)).evaluate(np, *host)
                result = result + library.as_tensor(slope).to(result) * (argument - argument.detach())
        return result

    @property
    def name(self) -> str:
        return self.law.name

    def is_rough_in(self, index: int) -> bool:
        """Whether it jumps as one argument changes."""
        smoothness = {"hold": 0, "linear": 1, "smooth": 3}[self.law.between]
        orders = self.orders or (0,) * len(self.args)
        return (orders[index] if self.law.breakpoints else sum(orders)) >= smoothness

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        ends = np.broadcast_arrays(*(np.atleast_1d(end) for interval in intervals for end in interval))
        low, high = np.column_stack(ends[::2]), np.column_stack(ends[1::2])
        return (-np.inf, np.inf) if self.orders is None else self.law.bounds(low, high, self.orders)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return tabulated(self.law, self.orders and _raised(self.orders, argindex - 1))(*self.args)

    def _eval_is_extended_real(self) -> bool:
        return True

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _node, (self.law, self.orders, self.args)


def tabulated(law: Law, orders: Orders | None) -> type[Tabulated]:
    key = f"Tabulated_{law.digest}_{'excess' if orders is None else ''.join(map(str, orders))}"
    namespace = {"law": law, "orders": orders}
    return _KINDS.get(key) or _KINDS.setdefault(key, FunctionClass(key, (Tabulated,), namespace))


def _node(law: Law, orders: Orders | None, arguments: tuple[sympy.Expr, ...]) -> sympy.Expr:
    return tabulated(law, orders)(*arguments)


def _raised(orders: Orders, index: int) -> Orders:
    return tuple(order + (at == index) for at, order in enumerate(orders))
