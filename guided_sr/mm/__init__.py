"""Coupled sparse coding by the Method of Multipliers, as pure functions over plain pytrees.

After Marivani, Tsiligianni, Cornelis and Deligiannis, "Designing CNNs for Multimodal Image
Super-Resolution via the Method of Multipliers". Equation numbers are the paper's.
"""

from guided_sr.mm.dictionaries import analyse, synthesise
from guided_sr.mm.prox import prox_coupled, prox_l1_l1
from guided_sr.mm.solver import Iterate, Problem, Solution, solve
from guided_sr.mm.unfolded import (
    Coder,
    Factored,
    Params,
    Stage,
    State,
    Unfolded,
    init_params,
    initial_state,
    step,
    unfold,
)

__all__ = [
    "Coder",
    "Factored",
    "Iterate",
    "Params",
    "Problem",
    "Solution",
    "Stage",
    "State",
    "Unfolded",
    "analyse",
    "init_params",
    "initial_state",
    "prox_coupled",
    "prox_l1_l1",
    "solve",
    "step",
    "synthesise",
    "unfold",
]
