"""LoKI's first stage: which attributes belong in a report, learned by MAML with one task for each attribute.

A task's input is the attribute's own value beside a description of the whole case. So what is learned across tasks,
such as that analysts mention unusual values and write more about larger cases, carries over to a new attribute.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ringtrace.reports.facts import Fact, FactSheet
from ringtrace.reports.values import WORDED, Kind

_HIDDEN = 32
_INNER_STEPS = 3
_INNER_RATE = 0.3
_META_RATE = 3e-3
_META_DECAY = 0.3
_TASKS_PER_STEP = 16
_QUERIES = 32
_MOST_STEPS = 300

Weights = dict[str, Tensor]
# For each attribute, the mean and the spread of its magnitude.
Scales = dict[str, tuple[float, float]]


class Task(NamedTuple):
    inputs: Tensor
    labels: Tensor


def _magnitude(fact: Fact) -> float:
    if fact.kind in (Kind.NUMBER, Kind.PERCENT, Kind.MONEY):
        number = float(max(fact.value.values()) if fact.kind is Kind.MONEY else fact.value)
        return math.copysign(math.log1p(abs(number)), number)
    return math.log(len(fact.value)) if fact.kind in WORDED else 0


def scales_of(sheets: Sequence[FactSheet]) -> Scales:
    magnitudes: dict[str, list[float]] = {}
    for sheet in sheets:
        for name, fact in sheet.facts.items():
            magnitudes.setdefault(name, []).append(_magnitude(fact))
    columns = {name: torch.tensor(values, dtype=torch.float64) for name, values in magnitudes.items()}
    return {name: (float(column.mean()), float(column.std(correction=0))) for name, column in columns.items()}


def _standard(sheet: FactSheet, name: str, scales: Scales) -> float:
    mean, spread = scales.get(name, (0, 0))
    if name not in sheet.facts or spread < 1e-9:
        return 0
    return max(-3, min(3, (_magnitude(sheet.facts[name]) - mean) / spread))


def context_of(scales: Scales) -> list[str]:
    """The attributes that describe a case to every task: those that vary."""
    return [name for name, (_, spread) in scales.items() if spread > 1e-9]


def describe(sheet: FactSheet, context: Sequence[str], scales: Scales) -> list[float]:
    # Shrunk, so that together they weigh about as much as the attribute's own value.
    return [_standard(sheet, name, scales) * 2 / math.sqrt(len(context)) for name in context]


def features(sheet: FactSheet, name: str, description: list[float], scales: Scales) -> list[float]:
    own = _standard(sheet, name, scales)
    return [own, abs(own), *description]


def tasks_of(
    sheets: Sequence[FactSheet], stated: Sequence[frozenset[str]], context: Sequence[str], scales: Scales
) -> dict[str, Task]:
    """An attribute's examples are the cases that have it, labelled by whether their report states it."""
    examples: dict[str, tuple[list[list[float]], list[float]]] = {}
    for sheet, names in zip(sheets, stated, strict=True):
        description = describe(sheet, context, scales)
        for name in sheet.facts:
            inputs, labels = examples.setdefault(name, ([], []))
            inputs.append(features(sheet, name, description, scales))
            labels.append(float(name in names))
    return {name: Task(torch.tensor(inputs), torch.tensor(labels)) for name, (inputs, labels) in examples.items()}


def logits(weights: Mapping[str, Tensor], inputs: Tensor) -> Tensor:
    """Of one task, or of a batch of tasks where every tensor has one more leading dimension."""
    hidden = torch.tanh(inputs @ weights["hidden"] + weights["hidden_bias"])
    return (hidden @ weights["output"] + weights["output_bias"]).squeeze(-1)


def _descend(weights: Weights, task: Task, steps: int, *, differentiable: bool) -> Weights:
    for _ in range(steps):
        losses = binary_cross_entropy_with_logits(logits(weights, task.inputs), task.labels, reduction="none")
        gradients = torch.autograd.grad(losses.mean(-1).sum(), [*weights.values()], create_graph=differentiable)
        weights = {name: weights[name] - _INNER_RATE * step for name, step in zip(weights, gradients, strict=True)}
    return weights


def meta_train(tasks: Sequence[Task], seed: int, steps: int = 600) -> Weights:
    """Weights from which a few steps of descent on a few examples fit any of the tasks. Second order."""
    random = torch.Generator().manual_seed(seed)
    size = tasks[0].inputs.shape[1]
    weights = {
        "hidden": torch.randn(size, _HIDDEN, generator=random) / math.sqrt(size),
        "hidden_bias": torch.zeros(1, _HIDDEN),
        "output": torch.randn(_HIDDEN, 1, generator=random) / math.sqrt(_HIDDEN),
        "output_bias": torch.zeros(1, 1),
    }
    parameters = [tensor.requires_grad_() for tensor in weights.values()]
    optimiser = torch.optim.AdamW(parameters, lr=_META_RATE, weight_decay=_META_DECAY)
    for step in range(steps):
        shots = (5, 10, 20)[step % 3]
        drawn = []
        for index in torch.randint(len(tasks), (_TASKS_PER_STEP,), generator=random).tolist():
            order = torch.randperm(len(tasks[index].labels), generator=random)
            rows = order[torch.arange(shots + _QUERIES) % len(order)]
            drawn.append((tasks[index].inputs[rows], tasks[index].labels[rows]))
        inputs, labels = (torch.stack(column) for column in zip(*drawn, strict=True))
        copies = {name: tensor.expand(_TASKS_PER_STEP, -1, -1) for name, tensor in weights.items()}
        fitted = _descend(copies, Task(inputs[:, :shots], labels[:, :shots]), _INNER_STEPS, differentiable=True)
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(logits(fitted, inputs[:, shots:]), labels[:, shots:]).backward()
        optimiser.step()
    return {name: tensor.detach() for name, tensor in weights.items()}


def adapt(weights: Weights, task: Task) -> Weights:
    """Fit one attribute. More examples bear more steps."""
    steps = max(_INNER_STEPS, min(_MOST_STEPS, len(task.labels) // 4))
    start = {name: tensor.clone().requires_grad_() for name, tensor in weights.items()}
    return {name: tensor.detach() for name, tensor in _descend(start, task, steps, differentiable=False).items()}
