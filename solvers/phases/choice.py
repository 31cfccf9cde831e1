"""From a recipe's entry to a phase with its options checked."""

import inspect
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

import torch
from pydantic import TypeAdapter

from solvers.errors import InputError
from solvers.phases.borrowed import Borrowed
from solvers.phases.protocol import Phase
from solvers.recipe import PHASES, PhaseSpec, Recipe, explained
from solvers.user_code import class_named, names_code


def phase_for(spec: PhaseSpec, recipe: Recipe) -> Phase:
    if spec.method in PHASES:
        return _configured(resolve_name(PHASES[spec.method]), spec.options, recipe)
    kind = class_named(spec.method, recipe.code) if names_code(spec.method) else resolve_name(spec.method)
    if not issubclass(kind, torch.optim.Optimizer):
        raise InputError("a phase's method must be a torch.optim.Optimizer", spec.method)
    theirs = inspect.signature(kind).parameters
    own = {name: value for name, value in spec.options.items() if name in _options(Borrowed) and name not in theirs}
    phase = _configured(Borrowed, own, recipe)
    phase.borrow(spec.method, kind, {name: value for name, value in spec.options.items() if name not in own})
    return phase


def _options(kind: type) -> list[str]:
    return [each.name for each in fields(kind) if each.init]


def _configured(kind: type, options: dict[str, Any], recipe: Recipe) -> Any:
    names = _options(kind)
    for name in options.keys() - names:
        hint = f"The options are {', '.join(names)}." if names else "This method has none."
        raise InputError("no such option", key=f"phases.options.{name}", hint=hint)
    shared = {name: getattr(recipe, name) for name in names if name in Recipe.model_fields}
    if not options:
        return kind(**shared)
    with explained("phases.options"):
        recipe.with_knobs({name: options[name] for name in shared.keys() & options.keys()})
        return TypeAdapter(kind).validate_python(shared | options)
