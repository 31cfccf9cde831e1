"""SOAP (Vyas and others, 2024): Adam in the eigenbases of each layer's gradient covariances."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field, PositiveInt
from pytorch_optimizer import SOAP

from solvers.phases.borrowed import Borrowed

Decay = Annotated[float, Field(ge=0, lt=1)]


@dataclass
class Soap(Borrowed):
    _CALLS_A_TENSOR: ClassVar[int] = 80
    betas: tuple[Decay, Decay] = (0.95, 0.95)
    precondition_frequency: PositiveInt = 10

    def __post_init__(self) -> None:
        options = {"betas": self.betas, "precondition_frequency": self.precondition_frequency}
        self.borrow("soap", SOAP, options | {"weight_decay": 0.0, "eps": 1e-12})
