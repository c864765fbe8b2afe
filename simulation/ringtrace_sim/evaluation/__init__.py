"""How well a run did, and what each bank gains by joining."""

from ringtrace_sim.evaluation.comparison import Comparison, compare
from ringtrace_sim.evaluation.files import read_alerts, read_labels
from ringtrace_sim.evaluation.metrics import Evaluation, evaluate
from ringtrace_sim.evaluation.page import render_page
from ringtrace_sim.evaluation.tuning import sweep

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "read_alerts", "read_labels", "render_page", "sweep"]
