"""A session's results, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asktell.records import Curve, Evaluation, Points
from asktell.transport.revisions import Revision
from asktell_proto import codec, pb
from asktell_proto.codec import Floats, Ints, Value
from asktell_proto.measurements import is_named, margins, measurement_names
from asktell_proto.table import Layout, ResultColumns


@dataclass(eq=False)
class History(Points):
    """Results in the order told.

    Attributes:
        ids: One for each point.
        x: A row for each. A choice is its index, and an inactive parameter is NaN.
        name: That of the session.
        values: NaN where the evaluation failed. Of several objectives, a column for each. Only
            those where `counts` is true can be the best.
        residuals: A row for each result, which is empty unless the session has residuals.
        measurements: By name: the objectives, and what has limits, as measured.
        constraints: A column for each bound, which is met where it is <= 0.
        near: Which points are off a step or a hair outside the space. They count in full.
        outside: Which lie further out or are incomplete, and cannot be the best.
        incomplete: Which lack a measurement that a change of the run has added.
        stopped_at: The last step of each result that was stopped early, and 0 for the others.
        coarse: Which have a fidelity below the last.
        related: Which come from a related run. Its name stands in `evaluators`.
        numbers: Each result's place in the order told, from 1. Gaps were retracted or not kept.
        asked_at, told_at: Seconds since 1970. A result that was added was never asked for, and has
            NaN.
        evaluators: Who told each result, or the file that it came from.
        messages: By id: why an evaluation failed.
        info: By id: side outputs.
        steps: How many a whole evaluation has; 0 unless the session has steps.
        curves: By id: the progress that was reported.
        observations: What the residuals are of, as far as the session knows.
    """

    name: str = field(repr=False)
    values: Floats
    residuals: Floats = field(repr=False)
    measurements: dict[str, Floats] = field(repr=False)
    constraints: Floats = field(repr=False)
    near: NDArray[np.bool_] = field(repr=False)
    outside: NDArray[np.bool_] = field(repr=False)
    incomplete: NDArray[np.bool_] = field(repr=False)
    stopped_at: Ints = field(repr=False)
    coarse: NDArray[np.bool_] = field(repr=False)
    related: NDArray[np.bool_] = field(repr=False)
    numbers: Ints = field(repr=False)
    asked_at: Floats = field(repr=False)
    told_at: Floats = field(repr=False)
    evaluators: NDArray[np.object_] = field(repr=False)
    messages: dict[int, str] = field(repr=False)
    info: dict[int, dict[str, Value]] = field(repr=False)
    steps: int = field(repr=False)
    curves: dict[int, Curve] = field(repr=False)
    observations: pb.Residuals = field(repr=False)

    @property
    def failed(self) -> NDArray[np.bool_]:
        first = self.values if self.values.ndim == 1 else self.values[:, 0]
        return np.isnan(first) & ~self.incomplete

    @property
    def stopped(self) -> NDArray[np.bool_]:
        return self.stopped_at > 0

    @property
    def counts(self) -> NDArray[np.bool_]:
        """Which results are whole values of this run's objective, at points of its space."""
        return ~(self.failed | self.outside | self.stopped | self.coarse | self.related)

    def take(self, rows: Any) -> "History":
        """Some of the results, by their places or by a mask."""
        arrays = {name: it[rows] for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        ids = arrays["ids"].tolist()
        return replace(
            self,
            **arrays,
            measurements={name: column[rows] for name, column in self.measurements.items()},
            messages={id_: self.messages[id_] for id_ in ids if id_ in self.messages},
            info={id_: self.info[id_] for id_ in ids if id_ in self.info},
            curves={id_: self.curves[id_] for id_ in ids if id_ in self.curves},
        )

    def feasible_evaluations(self, limits: Sequence[pb.Limit] = ()) -> list[Evaluation]:
        """A record for each result that counts and keeps all limits."""
        rows = np.flatnonzero(self.counts & (self.constraints <= 0).all(axis=1))
        return [
            Evaluation(
                id=id_,
                x=self.x[row],
                params=self.params[row],
                value=self.values[row],
                constraints=self.constraints[row],
                feasible=True,
                info=self.info.get(id_, {}),
                measurements=(measured := {n: it.item(row) for n, it in self.measurements.items()}),
                margins=margins(limits, measured),
                residuals=self.residuals[row],
                remark="it is not exactly in the space" if self.near[row] else "",
                curve=self.curves.get(id_),
            )
            for row, id_ in zip(rows.tolist(), self.ids[rows].tolist(), strict=True)
        ]

    def to_pandas(self) -> Any:
        """A data frame with the columns of `asktell export`. Needs pandas."""
        import pandas as pd

        layout = Layout(self.columns, list(self.measurements), 1, self.observations, self.steps)
        stopped = zip(
            self.ids[self.stopped].tolist(), self.stopped_at[self.stopped].tolist(), strict=True
        )
        results = ResultColumns(
            self.ids,
            self.x,
            np.column_stack([*self.measurements.values(), self.residuals]),
            self.near,
            self.outside,
            self.evaluators.tolist(),
            self.asked_at,
            self.told_at,
            self.messages,
            self.info,
            dict(stopped),
            set(self.ids[self.related].tolist()),
            {id_: curve.rows for id_, curve in self.curves.items()},
            set(self.ids[self.incomplete].tolist()),
        )
        frame = pd.DataFrame(layout.results(results, results.info_keys(), results.any_marked()))
        return frame.assign(**{name: frame[name].dt.tz_localize("UTC") for name in layout.times})

    @classmethod
    def of(cls, pages: Sequence[pb.ListEvaluationsResponse], known: Revision) -> "History":
        def among(name: str) -> NDArray[np.bool_]:
            return np.isin(ids, [id_ for page in pages for id_ in getattr(page, name)])

        def column(name: str) -> Floats:
            return codec.joined([getattr(page, name) for page in pages])

        columns, spec = known.columns, known.spec
        ids = np.concatenate([codec.ints(page.ids) for page in pages])
        evaluators = [
            np.array(page.evaluator_names[:], dtype=object)[codec.ints(page.evaluators)]
            for page in pages
        ]
        details = [detail for page in pages for detail in page.details]
        values, names = column("values"), measurement_names(spec)
        constraints = column("constraints").reshape(len(ids), spec.constraints)
        measured = [values, *constraints.T]
        if is_named(spec):
            measured = list(column("measurements").reshape(len(ids), len(names)).T)
        count = len(spec.objectives)
        x = column("x").reshape(len(ids), len(columns))
        steps = {detail.id: detail.step for detail in details if detail.step}
        stopped_at = np.zeros(len(ids), dtype=np.int64)
        stopped = among("stopped_ids")
        stopped_at[stopped] = [steps[id_] for id_ in ids[stopped].tolist()]
        return cls(
            name=known.id.partition("@")[0],
            ids=ids,
            x=x,
            columns=columns,
            values=np.column_stack(measured[:count]) if count > 1 else values,
            residuals=column("residuals").reshape(len(ids), spec.residuals.count),
            measurements=dict(zip(names, measured, strict=True)),
            constraints=constraints,
            near=among("near_ids"),
            outside=among("outside_ids"),
            incomplete=among("incomplete_ids"),
            stopped_at=stopped_at,
            coarse=are_coarse(x, spec.space),
            related=among("related_ids"),
            numbers=np.concatenate([codec.ints(page.numbers) for page in pages]),
            asked_at=column("asked_at"),
            told_at=column("told_at"),
            evaluators=np.concatenate(evaluators),
            messages={detail.id: detail.message for detail in details if detail.message},
            info={detail.id: codec.from_scalars(detail.info) for detail in details if detail.info},
            steps=spec.steps,
            curves={c.id: Curve.of(c, names, count) for page in pages for c in page.curves},
            observations=spec.residuals,
        )


def are_coarse(x: Floats, space: pb.Space) -> NDArray[np.bool_]:
    for column, parameter in enumerate(space.parameters):
        if levels := parameter.fidelity.levels:
            return np.asarray(x[:, column] != len(levels) - 1)
    return np.zeros(len(x), dtype=bool)
