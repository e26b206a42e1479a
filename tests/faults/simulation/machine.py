"""What may happen to the simulated session, in a random order."""

import asyncio
import copy
import inspect
import itertools
import math
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from asktell_proto import codec, pb
from asktell_server.errors import OutOfRange, Unavailable
from asktell_server.ledger import history
from asktell_server.ledger.result_table import ResultTable
from asktell_server.sessions import catalog, live_session
from asktell_solvers.distinct import Distinct
from faults.simulation.model import Lease, Model
from faults.simulation.parts import NAME, Server
from faults.simulation.spec import FAILURE, NEAR, OUTSIDE, STEPS, Point, Result, Revision, Spec

EVALUATORS = "abcd"
FEATURES = ("steps", "fidelity", "related", "pins", "changes")


def observe_and_note(solver, results, observe=Distinct.observe):
    rows = np.column_stack([results.points, results.values])
    solver.heard = [*getattr(solver, "heard", []), rows[~np.isnan(results.values)]]
    observe(solver, results)


def new_results(rng, count):
    """Sixteenths keep every digit when a bound is subtracted."""
    values = [rng.choice([math.nan, 1.0, rng.random(), rng.random()]) for _ in range(count)]
    return [FAILURE if math.isnan(v) else Result(v, rng.randrange(17) / 16) for v in values]


class Machine:
    """One session on both servers. `steps` counts over all simulations."""

    steps = 0

    def __init__(self):
        self.now = self.luck = 0.0
        self.keys = map(str, itertools.count())
        self.points, self.ever_handed, self.backups = {}, set(), []
        clock = SimpleNamespace(monotonic=lambda: self.now, thread_time=time.thread_time)
        self.cleanup = ExitStack()
        for patch in (
            mock.patch.multiple(live_session, time=clock, _EPOCH=0.0),
            mock.patch.object(history, "CHUNK_BYTES", 2000),
            mock.patch.object(history.limits, "EPHEMERAL_BYTES", 10**12),
            mock.patch.object(catalog.secrets, "randbelow", lambda _: 0),
            mock.patch.object(catalog, "random", SimpleNamespace(random=lambda: self.luck)),
            mock.patch.object(Distinct, "observe", observe_and_note),
        ):
            self.cleanup.enter_context(patch)
        self.loop = self.cleanup.enter_context(asyncio.Runner()).get_loop()
        self.server, self.twin = self.both = Server(pickles=True), Server(pickles=False)
        for server in self.both:
            self.cleanup.callback(server.database.close)

    def close(self):
        self.cleanup.close()

    def run(self, function, *arguments):
        async def call():
            outcome = function(*arguments)
            return await outcome if inspect.isawaitable(outcome) else outcome

        return self.loop.run_until_complete(call())

    def on_both(self, method, *arguments):
        async def answers():
            return [await method(server, *arguments) for server in self.both]

        Machine.steps += 1
        answer, twins = self.loop.run_until_complete(answers())
        assert answer == twins, "promise 5: the faults changed the run"
        return answer

    def call(self, rpc, request):
        return self.on_both(Server.call, rpc, request)

    def call_again(self, rpc, request):
        """As when the reply was lost, which never happens to the twin."""
        Machine.steps += 1
        return self.run(self.server.call, rpc, request)

    def update(self, servers, **fields):
        for server in servers:
            self.run(server.call, "UpdateSession", pb.UpdateSessionRequest(session=NAME, **fields))

    # Requests

    def new_ask(self, rng):
        return pb.AskRequest(
            session=self.model.revision.id,
            evaluator=rng.choice(EVALUATORS),
            request_id=next(self.keys),
            count=rng.choice([1, 1, 2, 7]),
            lease=codec.to_duration(rng.choice([None, 10, 10, 60])),
            wait=codec.to_duration(0),
        )

    def new_tell(self, rng):
        """Mostly for pending candidates; also for lost and told ones, and for one twice."""
        choices = sorted(self.model.pending if rng.random() < 0.8 else self.model.handed)
        ids = rng.choices(choices, k=rng.randint(1, 3)) if choices else []
        return ids, new_results(rng, len(ids))

    def tell_request(self, rng, ids, results, session=None):
        """From an evaluator that may know only an older spec."""
        revision = rng.choice([it for it in self.model.revisions if session in (None, it.id)])
        fields = self.fields(rng, results, revision.spec)
        return pb.TellRequest(session=revision.id, evaluator="a", ids=ids, **fields)

    def new_add(self, rng):
        ends = [rng.choice([rng.random(), NEAR, OUTSIDE]) for _ in range(rng.randint(1, 3))]
        points, results = [Point(rng.random(), end) for end in ends], new_results(rng, len(ends))
        revision, fields = self.model.revision, self.fields(rng, results, self.model.spec)
        related = "another run" if "related" in self.features and rng.random() < 0.5 else ""
        request = pb.AddEvaluationsRequest(session=revision.id, related=related, **fields)
        request.request_id = next(self.keys)
        request.x.extend(x for point in points for x in revision.row(point))
        return points, results, related, request

    def fields(self, rng, results, spec):
        """The results in one of the forms that the session takes."""
        if spec.limits == "named" and rng.random() < 0.5:
            return {"measurements": [number for result in results for number in result]}
        limited = [each for result in results for each in spec.constraints(result)]
        return {"values": [result.value for result in results], "constraints": limited}

    # Asks and tells

    def create(self, rng, features):
        drawn = [each for each in FEATURES if rng.random() < 0.5] if rng.random() < 0.7 else []
        self.features = features = drawn if features is None else features
        solver, budget = rng.choice(["random", "cmaes"]), rng.choice([1, 5, 25, 150])
        synchronous, limits = rng.random() < 0.4, rng.choice([None, "unnamed", "named"])
        if "changes" in features and rng.random() < 0.5:  # so that there is a limit to move
            limits = "named"
        if limits and "steps" in features:  # the model has no curves of constraint values
            limits = "named"
        names = (
            "a",
            "b",
            *["kind"] * ("changes" in features),
            *["mesh"] * ("fidelity" in features),
        )
        spec = Spec(solver, limits, names, STEPS if "steps" in features else 0)
        request = pb.CreateSessionRequest(name=NAME, spec=spec.message())
        request.spec.MergeFrom(pb.SessionSpec(budget=budget, seed=0, synchronous=synchronous))
        for server, request.spec.ephemeral in ((self.server, False), (self.twin, True)):
            session = self.run(server.call, "CreateSession", request).session
        self.model = Model(self.points, budget, synchronous, Revision.of(spec, session))

    def ask(self, rng):
        request = self.new_ask(rng)
        self.model.expect_ask(request, self.call("Ask", request), self.now)

    def tell(self, rng):
        told = self.new_tell(rng)
        self.model.expect_tell(*told, self.call("Tell", self.tell_request(rng, *told)))

    def exchange(self, rng):
        told = self.new_tell(rng)
        request = pb.ExchangeRequest(ask=self.new_ask(rng))
        request.tell.CopyFrom(self.tell_request(rng, *told, request.ask.session))
        answer = self.call("Exchange", request)
        self.model.expect_tell(*told, answer.tell)
        self.model.expect_ask(request.ask, answer.ask, self.now)

    def tell_or_add_during_a_turn_in_a_worker(self, rng):
        if rng.random() < 0.7:
            told = self.new_tell(rng)
            call, expect = ("Tell", self.tell_request(rng, *told)), self.model.expect_tell
        else:
            *told, request = self.new_add(rng)
            call, expect = ("AddEvaluations", request), self.model.expect_add
        asked, other = self.on_both(Server.ask_during, ask := self.new_ask(rng), *call)
        if other is not None:
            expect(*told, other)
        self.model.expect_ask(ask, asked, self.now)

    def repeat_an_ask(self, rng):
        if self.model.asks:
            request, ids, lease = rng.choice(self.model.asks[-5:])
            held = [id_ for id_ in ids if self.model.held.get(id_) is lease]
            request = copy.copy(request)
            request.session = self.model.revision.id
            assert self.call_again("Ask", request).ids == held, "promise 2"

    def repeat_a_tell(self, rng):
        if self.model.tells:
            told = rng.choice(self.model.tells)
            self.model.expect_tell(*told, self.call_again("Tell", self.tell_request(rng, *told)))

    # Leases

    def hand_back(self, rng):
        if held := self.model.held:
            id_, evaluator = rng.choice(list(held)), rng.choice(EVALUATORS)
            detail = pb.Detail(id=id_, outcome=pb.OUTCOME_HANDED_BACK)
            request = pb.TellRequest(evaluator=evaluator, ids=[id_], details=[detail])
            request.session = rng.choice(self.model.revisions).id
            self.call("Tell", request)
            if held[id_].evaluator == evaluator or held[id_].seconds is None:
                self.model.hand_back(id_)

    def renew(self, rng):
        """Possibly after the lease has run out."""
        model, held = self.model, self.model.held
        if not model.asks:
            return
        request, ids, lease = rng.choice(model.asks[-5:])
        # A renewal's length is not stored, so one that differs from the ask's would not repeat.
        if not lease.seconds or any(held.get(id_, lease).seconds != lease.seconds for id_ in ids):
            return
        renewal = pb.RenewLeaseRequest(
            session=NAME, evaluator=lease.evaluator, ids=ids, lease=request.lease
        )
        unwanted = {*model.results, *model.retracted, *model.cancelled}
        assert self.call("RenewLease", renewal).unwanted_ids == [i for i in ids if i in unwanted]
        regained = Lease(lease.evaluator, lease.seconds, 0)
        for id_ in model.pending.intersection(ids):
            if model.expired_from.get(id_) == lease.evaluator:
                held[id_] = regained
                del model.expired_from[id_]
            if id_ in held and held[id_].evaluator == lease.evaluator:
                held[id_].deadline = self.now + lease.seconds

    def jump_the_clock(self, rng):
        Machine.steps += 1
        self.now += rng.choice([1, 6, 11, 100, 10**7])
        for server in self.both:
            self.run(server.catalog.sweep)
            server.disk.flush()
            self.run(server.catalog.get, NAME)  # it may have left memory
        for id_, lease in list(self.model.held.items()):
            if lease.deadline <= self.now:
                self.model.expired_from[id_] = lease.evaluator
                self.model.take_back(id_, strikes=10)

    # Adding, amending and updating

    def call_with_a_key(self, rpc, request):
        answer = self.call(rpc, request)
        self.model.keyed.append((rpc, request, answer))
        return answer

    def add(self, rng):
        *added, request = self.new_add(rng)
        self.model.expect_add(*added, self.call_with_a_key("AddEvaluations", request))

    def amend(self, rng):
        model, kind = self.model, rng.choice(["CORRECT", "RETRACT", "RETRY", "CANCEL"])
        ids = sorted(model.pending if kind == "CANCEL" else model.results)
        if kind == "RETRY":
            ids = [id_ for id_ in ids if not model.spec.is_outside(self.points[id_])]
            ids = [i for i in ids if model.spec.holds(self.points[i]) or self.points[i].b == NEAR]
        if not ids:
            return
        id_, results = rng.choice(ids), new_results(rng, int(kind == "CORRECT"))
        fields = {"ids": [id_], "request_id": next(self.keys), "amendment": f"AMENDMENT_{kind}"}
        fields |= self.fields(rng, results, model.spec)
        request = pb.AmendEvaluationsRequest(session=model.revision.id, **fields)
        (answered,) = self.call_with_a_key("AmendEvaluations", request).ids
        if kind == "CORRECT":
            (model.results[id_],) = results
        if kind == "CANCEL":
            model.cancel(id_)
            renewal = pb.RenewLeaseRequest(session=NAME, ids=[id_], lease=codec.to_duration(10))
            assert self.call("RenewLease", renewal).unwanted_ids == [id_]
        if kind == "RETRY":
            point = self.points[id_]
            model.name_point(answered, point._replace(b=min(point.b, model.spec.high)))
            model.queued.add(answered)
        if kind == "RETRACT" or (kind == "RETRY" and id_ not in model.added):
            model.retract(id_)

    def repeat_an_add_or_amendment(self, rng):
        if self.model.keyed:
            rpc, request, answer = rng.choice(self.model.keyed)
            assert self.call_again(rpc, request).ids == answer.ids, "promise 2"

    def raise_the_budget(self, rng):
        model = self.model
        if model.spent + 1 > model.budget:
            model.budget = math.ceil(model.spent + model.cost(model.pending)) + rng.randint(1, 30)
            model.late = 0
            self.update(self.both, budget=model.budget)

    def name_the_limits(self, rng):
        model = self.model
        if model.spec.limits == "unnamed" and model.results and len(model.revisions) == 1:
            spec = replace(model.spec, limits="named")
            self.update([self.twin], save=True)
            self.update(self.both, limits=spec.message().limits)
            model.revisions[0] = model.revision._replace(spec=spec)

    # Faults

    def restart(self, rng):
        """Cleanly or by a crash. The clock may have moved either way."""
        Machine.steps += 1
        if rng.random() < 0.7:
            self.run(self.server.catalog.close)
            self.server.disk.flush()
        self.now += rng.choice([-1000, 0, 1000])
        self.server.boot()
        self.reopened()

    def tell_to_a_full_disk(self, rng):
        if pending := self.model.pending:
            request = self.tell_request(rng, [min(pending)], new_results(rng, 1))
            self.call_on_a_full_disk("Tell", request)

    def call_on_a_full_disk(self, rpc, request):
        self.server.disk.flush()
        self.server.disk.full = True
        with pytest.raises(Unavailable):
            self.call_again(rpc, request)
        self.server.disk.full = False
        self.reopened()

    def back_up_or_restore(self, rng):
        """A backup may be restored twice, and after a later one."""
        Machine.steps += 1
        if not self.backups or rng.random() < 0.4:
            self.update(self.both, save=True)
            copies = [self.cleanup.enter_context(closing(each.back_up())) for each in self.both]
            self.backups.append((copies, self.copied(self.model)))
            return
        copies, model = rng.choice(self.backups)
        self.ever_handed |= self.model.handed
        self.model, self.luck = self.copied(model), rng.random()
        for server, backup in zip(self.both, copies, strict=True):
            server.restore(backup)
        self.reopened()

    def copied(self, model):
        return copy.deepcopy(model, {id(self.points): self.points})

    def tell_what_a_restore_has_forgotten(self, rng):
        revision, forgotten = self.model.revision, sorted(self.ever_handed - self.model.handed)
        if forgotten := [id_ for id_ in forgotten if revision.spec.has_room_for(self.points[id_])]:
            told = [id_ := rng.choice(forgotten)], new_results(rng, 1)
            request = self.tell_request(rng, *told, revision.id)
            try:
                answer = self.call("Tell", request)
            except OutOfRange:
                request.details.add(id=id_, x=revision.row(self.points[id_]))
                answer = self.call("Tell", request)
            self.model.expect_tell(*told, answer)

    def reopened(self):
        self.run(self.twin.catalog.get, NAME).ledger.reopen(self.now, -math.inf)
        for lease in self.model.held.values():
            lease.deadline = self.now + (lease.seconds or math.inf)
        self.check()

    # All together

    def actions(self):
        often = [self.ask, self.tell, self.exchange, self.hand_back, self.renew]
        often += [self.repeat_an_ask, self.repeat_a_tell, self.jump_the_clock]
        often += [self.raise_the_budget]
        sometimes = [self.add, self.amend, self.repeat_an_add_or_amendment]
        sometimes += [self.tell_or_add_during_a_turn_in_a_worker]
        sometimes += [self.tell_what_a_restore_has_forgotten]
        seldom = [self.restart, self.tell_to_a_full_disk, self.back_up_or_restore]
        seldom += [self.name_the_limits]
        return 4 * often + 3 * sometimes + seldom

    def forty_of_these(self, rng):
        for action in rng.choices(self.actions(), k=40):
            action(rng)
        self.check()

    def check(self):
        view = self.call_again("GetSession", pb.GetSessionRequest(session=NAME)).session
        request = pb.ListEvaluationsRequest(session=view.id, with_curves=True)
        page = self.call_again("ListEvaluations", request)
        self.model.expect_view(view, page)
        if driver := self.server.session.driver:
            solver = driver.chosen
            self.check_the_solver(solver, self.server.session.state.unobserved)

    def check_the_solver(self, solver, unobserved):
        coming = {id_ for item in unobserved if isinstance(item, ResultTable) for id_ in item.ids}
        model, space = self.model, self.server.session.spec.space
        expected, sign = Counter(), -1 if model.spec.maximize else 1
        for id_ in set(model.counting()) - coming:
            point = space.encode(np.array(model.revision.row(self.points[id_]), dtype=float))
            expected[(*point.round(12).tolist(), sign * model.results[id_].value)] += 1
        rows = [row for rows in getattr(solver, "heard", []) for row in rows]
        heard = Counter((*row[:-1].round(12).tolist(), row.item(-1)) for row in rows)
        if "steps" in self.features:
            heard &= expected  # it may also hear of what is only a sign of the objective
        assert heard == expected, "the solver hears each result once, at its point"
