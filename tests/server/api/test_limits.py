"""Past a limit, a quick refusal. Up to it, bounded memory and a server that stays responsive.

Work is counted in the server's CPU seconds, against allowances many times the real cost, so that
only a cost of another order fails.
"""

import asyncio
import resource
import sys
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import psutil
import pytest
from google.protobuf.wrappers_pb2 import BytesValue

import asktell
from asktell.space import space_message
from asktell.transport.grpc_link import grpc
from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.api.entry_count import check_entries
from asktell_server.errors import InvalidArgument, ResourceExhausted
from asktell_server.ledger.asking import AskArgs
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage.store import Store
from harness import ServerProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory")

Code = grpc.StatusCode
MEMORY_CAP = 2 * 2**30


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("capped") / "store.db") as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def stub(capped):
    with capped.stub() as bare:
        yield bare
        for session in bare.ListSessions(pb.ListSessionsRequest()).sessions:
            bare.DeleteSession(pb.DeleteSessionRequest(session=session.name))


@pytest.fixture
def within(capped):
    @contextmanager
    def allowance(seconds):
        process = psutil.Process(capped.process.pid)
        before = sum(process.cpu_times()[:2])
        yield
        assert sum(process.cpu_times()[:2]) - before < seconds

    return allowance


def creation(space=((0, 1),), linear=(), name="s", solver="random", options=(), **fields):
    spec = pb.SessionSpec(solver=solver, options=codec.to_scalars(dict(options)), **fields)
    spec.space.CopyFrom(space_message(space, linear))
    return pb.CreateSessionRequest(name=name, spec=spec)


def cube(dimension):
    return [(0, 1)] * dimension


def sums(count, dimension):
    rows = np.random.default_rng(0).random((count, dimension))
    return [asktell.Linear(row.tolist(), high=0.4 * row.sum()) for row in rows]


def many_conditions():
    dependent = asktell.Float(0, 1, when={"kind": list(range(49_990, 50_000))})
    return {"kind": asktell.Choice(range(50_000))} | {f"p{i}": dependent for i in range(5000)}


def tell(count=1, **fields):
    return pb.TellRequest(session="s", ids=[1] * count, **fields)


def objectives(count):
    return [pb.Objective(name=f"f{number}") for number in range(count)]


def points_by_name(count):
    point = pb.PredictRequest(params=[pb.Params(values=codec.to_scalars({"x0": 0}))])
    return pb.PredictRequest.FromString(b"\n\x01s" + point.SerializeToString() * count)


LONG = "x" * (limits.NAME_LENGTH + 1)
LEASE = codec.to_duration(1)
PAST_A_LIMIT = {
    "number of parameters": lambda: creation(cube(limits.DIMENSION + 1)),
    "constraints is": lambda: creation(constraints=limits.CONSTRAINTS + 1),
    "number of constraints": lambda: creation(linear=sums(limits.LINEAR_CONSTRAINTS + 1, 1)),
    "linear: the number of parameters": lambda: creation(cube(1001), sums(1, 1001)),
    "conditions": lambda: creation(many_conditions()),
    "size in bytes": lambda: creation([asktell.Choice(["x" * limits.SPEC_BYTES])]),
    "options.population must": lambda: creation(solver="cmaes", options={"population": 10**9}),
    "options.population: at most": lambda: creation(
        cube(1000), name="new", solver="amalgam", options={"population": 10**6}
    ),
    "options.covariance": lambda: creation(
        cube(10_000), name="new", solver="cmaes", options={"covariance": "full"}
    ),
    "objectives: their number": lambda: creation(name="new", objectives=objectives(50_000)),
    "residuals must be 1 to": lambda: creation(name="new", residuals=pb.Residuals(count=2**32 - 1)),
    "steps is": lambda: creation(name="new", steps=2**32 - 1),
    "size of a curve": lambda: creation(name="new", steps=limits.STEPS, constraints=20),
    "number of points is 10001": lambda: pb.PredictRequest(session="s", x=[0] * 10_001),
    "number of points is 2500000": lambda: points_by_name(2_500_000),
    "number of entries": lambda: pb.ReportProgressRequest(
        session="s", progress=[pb.Progress()] * (limits.REPORTS + 1)
    ),
    "budget": lambda: creation(budget=limits.BUDGET + 1),
    "name has": lambda: creation(name=LONG),
    "parameter's name": lambda: creation({LONG: (0, 1)}),
    "objective": lambda: pb.UpdateSessionRequest(session="s", objective=LONG),
    "evaluator": lambda: pb.AskRequest(session="s", evaluator=LONG),
    "request_id": lambda: pb.AskRequest(session="s", request_id=LONG),
    "lease": lambda: pb.AskRequest(session="s", lease=codec.to_duration(4e7)),
    "ids: their number": lambda: tell(limits.OPEN_CANDIDATES + 1),
    "details: their number": lambda: pb.TellRequest.FromString(b"\n\x01s" + b"2\0" * 10**6),
    "info": lambda: tell(details=[pb.Detail(id=1, info=codec.to_scalars({"a": "x" * 16_000}))]),
    "renew at most": lambda: pb.RenewLeaseRequest(session="s", ids=[1] * 500_000, lease=LEASE),
    "add at most": lambda: pb.AddEvaluationsRequest(session="s", x=[0] * 100_001),
    "amend at most": lambda: pb.AmendEvaluationsRequest(session="s", ids=[1] * 100_001),
}


def send(stub, request):
    return getattr(stub, type(request).__name__.removesuffix("Request"))(request)


def refusal(stub, request):
    with pytest.raises(grpc.RpcError) as caught:
        send(stub, request)
    return caught.value


@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_names_it(stub, within, words):
    request = PAST_A_LIMIT[words]()
    if not isinstance(request, pb.CreateSessionRequest):
        send(stub, creation())
    with within(10):
        refused = refusal(stub, request)
    assert refused.code() == Code.INVALID_ARGUMENT and words in refused.details()


def test_an_oversized_message_is_refused(stub):
    request = pb.TellRequest(session="x" * limits.REQUEST_BYTES)
    assert refusal(stub, request).code() == Code.RESOURCE_EXHAUSTED


def within_field(number, encoded):
    """`encoded` as the content of a message's field."""
    as_first_field = BytesValue(value=encoded).SerializeToString()
    return bytes([number << 3 | 2]) + as_first_field[1:]


def empty_parameters():
    space = b"\n\0" * (limits.REQUEST_BYTES // 2 - 8)
    return within_field(2, within_field(1, space))


def details_in_parts():
    """The parser joins the parts into one tell."""
    number = pb.ExchangeRequest.TELL_FIELD_NUMBER
    return within_field(number, b"2\0" * 1000) * (limits.REQUEST_BYTES // 2010)


SWELLING = {
    "Tell": lambda: b"\n\x01s" + b"2\0" * (limits.REQUEST_BYTES // 2 - 2),
    "CreateSession": empty_parameters,
}


@pytest.mark.parametrize("method", SWELLING)
def test_a_message_that_would_swell_is_refused_unparsed(capped, stub, within, method):
    send(stub, creation())
    metadata = [("authorization", f"Bearer {capped.endpoint['token']}")]
    with capped.channel() as channel, within(20), pytest.raises(grpc.RpcError) as caught:
        call = channel.unary_unary(f"/asktell.v1.AskTellService/{method}")
        call(SWELLING[method](), metadata=metadata)
    assert caught.value.code() == Code.INVALID_ARGUMENT
    assert f"limit of {limits.ENTRIES} entries" in caught.value.details()


def test_the_entries_of_all_parts_count_together():
    with pytest.raises(InvalidArgument, match=f"limit of {limits.ENTRIES} entries"):
        check_entries(pb.ExchangeRequest.DESCRIPTOR, details_in_parts())


def test_packed_numbers_are_one_entry(stub):
    send(stub, creation())
    refused = refusal(stub, pb.AddEvaluationsRequest(session="s", x=[0] * (limits.ENTRIES + 1)))
    assert "add at most" in refused.details()


def failures(ids, objectives=1):
    request = pb.TellRequest(session="s")
    codec.put_arrays(request, ids=codec.ints(ids), values=np.full(len(ids) * objectives, np.nan))
    return request


LARGEST = {
    "batch": lambda: creation(),
    "constraints": lambda: creation(constraints=limits.CONSTRAINTS),
    "objectives": lambda: creation(cube(10), solver="cmaes", objectives=objectives(6)),
    "residuals": lambda: creation(residuals=pb.Residuals(count=limits.RESIDUALS)),
    "steps": lambda: creation(steps=limits.STEPS, constraints=18),
    "dimension": lambda: creation(cube(limits.DIMENSION), solver="cmaes"),
    "population": lambda: creation(cube(4), solver="amalgam", options={"population": 10**6}),
    "choices": lambda: creation([asktell.Choice(range(10_000)), (0, 1)], solver="cmaes"),
    "linear": lambda: creation(cube(100), sums(100, 100), solver="cmaes", budget=100),
}


@pytest.mark.parametrize("what", LARGEST)
def test_the_largest_valid_requests(stub, within, what):
    def call(request):
        with within(20):
            return send(stub, request)

    spec = call(LARGEST[what]()).session.spec
    ids = call(pb.AskRequest(session="s", count=2**32 - 1)).ids
    assert call(pb.ListEvaluationsRequest(session="s", pending=True)).ids[0] == ids[0]
    assert call(failures(ids, len(spec.objectives) or 1)).accepted == len(ids) > 40
    call(pb.AskRequest(session="s", natural=True, with_params=True))
    assert call(pb.ListEvaluationsRequest(session="s")).ids[0] == ids[0]
    assert (
        call(pb.GetSessionRequest(session="s")).session.stop_reason != pb.STOP_REASON_SOLVER_FAILED
    )
    call(pb.GetOverviewRequest(session="s"))
    call(pb.AmendEvaluationsRequest(session="s", amendment=pb.AMENDMENT_RETRACT, ids=ids[:100000]))


@pytest.mark.parametrize("dimension", [1, limits.DIMENSION])
def test_pending_candidates_are_limited(stub, within, dimension):
    send(stub, creation(cube(dimension)))
    most, ids = min(limits.OPEN_CANDIDATES, limits.OPEN_COORDINATES // dimension), []
    while len(ids) < most:
        ids += stub.Ask(pb.AskRequest(session="s", count=most - len(ids))).ids
    assert refusal(stub, pb.AskRequest(session="s")).code() == Code.RESOURCE_EXHAUSTED
    with within(20):
        assert stub.Tell(failures(ids)).accepted == most
    assert stub.Ask(pb.AskRequest(session="s")).ids


def test_open_sessions_and_waiting_asks_are_limited(tmp_path, monkeypatch):
    """With small limits in place of the real ones, which take long to reach."""
    for limit, size in (("EPHEMERAL_SESSIONS", 1), ("OPEN_SESSIONS", 3), ("WAITING_ASKS", 2)):
        monkeypatch.setattr(limits, limit, size)
    durable, ephemeral = creation(budget=1).spec, creation(ephemeral=True).spec

    async def check(catalog):
        await catalog.create("first", ephemeral)
        with pytest.raises(ResourceExhausted, match="ephemeral sessions"):
            await catalog.create("second", ephemeral)
        for name in ("idle", "also idle", "idle too", "leased", "leased too"):
            session, _ = await catalog.create(name, durable)
            await session.ask(AskArgs(1, lease_seconds=60 if "leased" in name else None), wait=0)
        for refused in (catalog.create("new", durable), catalog.get("idle")):
            with pytest.raises(ResourceExhausted, match="3 sessions"):
                await refused
        asks = [session.ask(AskArgs(1), wait=0.05) for _ in range(3)]
        *waited, refused = await asyncio.gather(*asks, return_exceptions=True)
        assert waited == [[], []] and "2 asks are waiting" in str(refused)

    with closing(Store(tmp_path / "store.db")) as store:
        asyncio.run(check(Catalog(store)))


def test_more_evaluators_connect_than_the_usual_allowance_of_files(tmp_path):
    with ExitStack() as stack:
        own = resource.getrlimit(resource.RLIMIT_NOFILE)
        with ExitStack() as while_starting:
            while_starting.callback(resource.setrlimit, resource.RLIMIT_NOFILE, own)
            resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 40, own[1]))
            few, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
            server = stack.enter_context(ServerProcess(tmp_path / "store.db"))
        for _ in range(few):
            stub = stack.enter_context(server.stub([("grpc.use_local_subchannel_pool", 1)]))
            assert not stub.ListSessions(pb.ListSessionsRequest(), timeout=60).sessions
