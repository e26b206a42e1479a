"""The default solver, which chooses for the user. docs/auto.md says how.

- `solver` is the `Solver`: it passes requests and results to and from the live `leg`s;
- `schedule` decides whose turn it is, and `portfolio` which kind of restart comes next;
- a leg is a `sweep` along the coordinates, the `opening` on a local model, or a
  `population`, whose generations may go through `screening` by such a model.
"""

from asktell_solvers.auto.solver import Auto

__all__ = ["Auto"]
