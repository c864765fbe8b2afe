"""The methods of Tian et al., "Towards Collaborative Anti-Money Laundering Among Financial Institutions" (2025).

They are here to be compared with. The exchange of filters leaks (see `leak`), so the SDK does not offer it.
"""

from ringtrace_sim.baselines.csgm import prob_csgm, sim_csgm
from ringtrace_sim.baselines.graph import Graph
from ringtrace_sim.baselines.sgm import sgm

__all__ = ["Graph", "prob_csgm", "sgm", "sim_csgm"]
