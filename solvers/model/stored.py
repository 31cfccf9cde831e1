"""A model as one safetensors file, without pickle: a description in JSON, and each local model's arrays."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.model.local import LocalModel, kind_named
from solvers.problem.load import parse_problem
from solvers.problem.migration import migrated
from solvers.problem.problem import Source
from solvers.user_code import Code

FORMAT = 3


def to_bytes(pieces: Sequence[LocalModel], facts: Mapping[str, Any]) -> bytes:
    problem, described = pieces[0].problem, []
    arrays: dict[str, np.ndarray] = {}
    for index, piece in enumerate(pieces):
        fields, own = piece.describe()
        described.append({"kind": piece.kind, **fields})
        arrays |= {f"{name}.{index}": np.asarray(array, order="C") for name, array in own.items()}
    description = {"format": FORMAT, "problem": asdict(problem.source), "doubts": problem.doubts, "pieces": described}
    # A tensor, since safetensors reads metadata from files alone and limits its size.
    text = np.frombuffer(json.dumps({**description, **facts}).encode(), np.uint8)
    return safetensors.numpy.save(arrays | {"description": text})


def from_bytes(blob: bytes, code: Code) -> tuple[tuple[LocalModel, ...], dict[str, Any]]:
    """The local models, and the whole description."""
    arrays = safetensors.numpy.load(blob)
    description = json.loads(arrays.pop("description").tobytes())
    if description["format"] > FORMAT:
        cause = f"the model has format {description['format']}, and this release reads up to {FORMAT}"
        raise InputError(cause, hint="Upgrade pinnsmith.")
    if description["format"] < 3:
        description = _migrated(description)
    problem = parse_problem(Source(**description["problem"]), check=False)
    problem = replace(problem, doubts=tuple(description["doubts"]))
    own: list[dict] = [{} for _ in description["pieces"]]
    for key, array in arrays.items():
        name, _, index = key.rpartition(".")
        own[int(index)][name] = array
    pieces = [
        kind_named(fields["kind"]).restore(problem, fields | {"code": code}, named)
        for fields, named in zip(description["pieces"], own, strict=True)
    ]
    return tuple(pieces), description


@contextmanager
def damage_named(file: object) -> Iterator[None]:
    try:
        with located(file=file):
            yield
    except (SafetensorError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"this is not a pinnsmith model, or it is damaged ({error})", file) from None


def _migrated(description: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 as format 3. They knew one kind of local model and of network; format 1 had no wedges."""
    pieces = [
        {"kind": "network", "wedges": [], "jumps": [], "logarithmic": [], "fronts": piece["corners"]}
        | piece
        | {"network": {"kind": "mlp", **piece["network"]}}
        for piece in description["pieces"]
    ]
    return description | {"pieces": pieces, "problem": asdict(migrated(Source(**description["problem"])))}
