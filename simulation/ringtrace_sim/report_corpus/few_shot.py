"""MAML against one logistic regression per attribute, on attributes that meta-training never saw."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from ringtrace.reports import Reporter
from ringtrace.reports.loki import selector
from ringtrace.reports.loki.alignment import align
from ringtrace.reports.loki.history import example_of
from ringtrace.reports.loki.selector import Task
from ringtrace.reports.templates import PLACEHOLDER
from ringtrace_sim.report_corpus.analyst import TOPICS, generate_reports

SHOTS = (5, 10, 100)
_PENALTIES = (0.03, 0.3, 3.0)
_FOLDS = 4

# Given examples and new inputs, the log-odds for each input.
Learner = Callable[[Task, Tensor], Tensor]


def _maml(weights: selector.Weights, examples: Task, inputs: Tensor) -> Tensor:
    return selector.logits(selector.adapt(weights, examples), inputs)


def _regression(penalty: float, columns: int | None, examples: Task, inputs: Tensor) -> Tensor:
    """Ridge logistic regression on the first `columns` features, solved by Newton's method."""
    known, new = (torch.nn.functional.pad(rows[:, :columns], (1, 0), value=1) for rows in (examples.inputs, inputs))
    weights, ridge = torch.zeros(known.shape[1]), penalty * torch.eye(known.shape[1])
    for _ in range(8):
        chance = torch.sigmoid(known @ weights)
        curvature = known.T * (chance * (1 - chance)) @ known + ridge
        weights = weights - torch.linalg.solve(curvature, known.T @ (chance - examples.labels) + ridge @ weights)
    return new @ weights


def _commoner(examples: Task, inputs: Tensor) -> Tensor:
    return (examples.labels.mean() - 0.5).expand(len(inputs))


def _trial(learner: Learner, tasks: Sequence[Task], shots: int, draws: int, seed: int) -> list[tuple[float, float]]:
    """F1 and accuracy on the rest of a task's cases, for each draw of examples. A seed gives every learner the same."""
    random, results = torch.Generator().manual_seed(seed), []
    for task in tasks:
        for _ in range(draws):
            order = torch.randperm(len(task.labels), generator=random)
            shown, rest = order[:shots], order[shots:]
            chosen = learner(Task(task.inputs[shown], task.labels[shown]), task.inputs[rest]) > 0
            stated = task.labels[rest] > 0
            f1 = 2 * (chosen & stated).sum() / (chosen.sum() + stated.sum())
            results.append((float(f1), float((chosen == stated).float().mean())))
    return results


def compare(reports: int, seed: int, draws: int = 10, folds: int = _FOLDS) -> dict[int, dict[str, tuple[float, float]]]:
    """Mean F1 and accuracy, by number of examples and learner.

    Whole topics are held out, since attributes of one sentence share their labels, and they also leave the case's
    description. The regression's penalty and features are tuned on the attributes that MAML trains on.
    """
    reporter = Reporter()
    examples = [example_of(written.report, reporter) for written in generate_reports(reports, seed)]
    sheets, stated = [example.sheet for example in examples], [report.attributes for report in align(examples)]
    scales = selector.scales_of(sheets)
    topics = [PLACEHOLDER.findall(topic.wordings[0]) for topic in TOPICS]
    results: dict[int, dict[str, list[tuple[float, float]]]] = {shots: {} for shots in SHOTS}
    for fold in range(folds):
        hidden = {name for names in topics[fold::_FOLDS] for name in names}
        context = [name for name in selector.context_of(scales) if name not in hidden]
        tasks = selector.tasks_of(sheets, stated, context, scales)
        # An attribute that is always or never stated has nothing to learn, and would flatter every learner.
        worthwhile = {
            name: task
            for name, task in tasks.items()
            if name in [names[0] for names in topics] and len(task.labels) >= 150 and 0.1 < task.labels.mean() < 0.9
        }
        seen, unseen = ([task for name, task in worthwhile.items() if (name in hidden) == new] for new in (False, True))
        weights = selector.meta_train([task for name, task in tasks.items() if name not in hidden], seed)
        for shots in SHOTS:
            regression = max(
                (partial(_regression, penalty, columns) for penalty in _PENALTIES for columns in (2, None)),
                key=lambda learner, shots=shots: fmean(map(sum, _trial(learner, seen, shots, 2, seed))),  # type: ignore[misc]
            )
            learners = {"MAML": partial(_maml, weights), "logistic regression": regression, "commoner label": _commoner}
            for name, learner in learners.items():
                results[shots].setdefault(name, []).extend(_trial(learner, unseen, shots, draws, seed))  # type: ignore[arg-type]
    return {
        shots: {name: (fmean(f1 for f1, _ in rows), fmean(right for _, right in rows)) for name, rows in found.items()}
        for shots, found in results.items()
    }
