"""All that one model says about a search: what matters, what to widen, and whether to go on."""

from dataclasses import dataclass, field

from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.penalties import blown_up, unmeasured
from asktell_solvers.questions.committee import Committee, Signs
from asktell_solvers.questions.effects import AT_END, Effect, effects, importances, leaders
from asktell_solvers.questions.outlook import Outlook, outlook
from asktell_solvers.questions.predictor import located
from asktell_solvers.questions.terms import LEAST_RESULTS
from asktell_solvers.space.mapping import Space

_SIZE = 300
_LEAST_FIT = 0.1
"""As R². A kernel that is fitted to n results of pure noise also reaches some times 1 / n."""
_FIT_BY_CHANCE = 10
_NEAR_END = 0.25
"""As a share of a range."""


@dataclass
class Advice:
    """The dicts are by column. All are empty if the model predicts too badly."""

    results: int
    signs: int
    r_squared: float
    effects: dict[int, Effect] = field(default_factory=dict)
    importances: dict[int, float] = field(default_factory=dict)
    leaders: list[int] = field(default_factory=list)
    widen: dict[int, str] = field(default_factory=dict)
    outlook: Outlook | None = None


def advise(
    space: Space,
    x: Floats,
    losses: Floats,
    feasible: Bools,
    times: Floats,
    best: Floats,
    *,
    noisy: bool | None,
    hemmed_in: bool,
    signs: Signs | None = None,
) -> Advice | None:
    """None without enough results that differ. A loss of NaN is a failure, and `times` are the
    results' places in the order told. `hemmed_in` says that limits or failures bar some points."""
    points, usable = located(space, x)
    usable &= ~unmeasured(losses, feasible)
    points, feasible, times = points[usable], feasible[usable], times[usable]
    losses = losses[usable].clip(-1e150, 1e150)
    if len(losses) < LEAST_RESULTS or losses.min() == losses.max() or not space.domain.dimension:
        return None
    model = Committee(space.domain, points, losses, noisy, _SIZE, signs)
    advice = Advice(len(model.rows), model.signs_held, model.r_squared)
    if model.r_squared < max(_LEAST_FIT, _FIT_BY_CHANCE / advice.results):
        return advice
    advice.effects = found = effects(model, space, points, space.encode(best))
    if len(found) > 1 or len(model.coordinates) < space.domain.dimension:
        advice.importances, advice.leaders = importances(found), leaders(found)
    if not feasible.any():
        return advice
    # The model does not know what is barred, so then the search must have reached an end itself.
    near = AT_END if hemmed_in else _NEAR_END
    advice.widen = {
        column: effect.falls_to
        for column, effect in found.items()
        if effect.falls_to and effect.way_to_go <= near
    }
    # Beside a cliff, the model's doubt would pass for gains that are still to come.
    if feasible.sum() >= LEAST_RESULTS and not blown_up(losses, feasible).any():
        run = points[feasible], losses[feasible], times[feasible]
        advice.outlook = outlook(model, space.domain, *run, hemmed_in)
    return advice
