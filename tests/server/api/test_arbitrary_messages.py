"""Any message at any RPC is answered, or refused with a code that the contract names."""

import math
import random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import asktell
from asktell.transport.grpc_link import grpc
from asktell_proto import pb
from asktell_proto.v1 import service_pb2
from harness import ServerProcess

Code = grpc.StatusCode
SERVICE = service_pb2.DESCRIPTOR.services_by_name["AskTellService"]
RPCS = {rpc.name: rpc for rpc in SERVICE.methods}
REFUSALS = {
    Code.INVALID_ARGUMENT,
    Code.NOT_FOUND,
    Code.ALREADY_EXISTS,
    Code.FAILED_PRECONDITION,
    Code.ABORTED,  # the request is about another revision of the spec
    Code.RESOURCE_EXHAUSTED,
}
SETTINGS = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

MIXED = {
    "a": asktell.Choice(["a", 1, None]),
    "b": asktell.Int(1, 3, when={"a": "a"}),
    "c": asktell.Float(0.5, 1, log=True),
}
SESSIONS = {
    "box": ([(0, 1)] * 2, {"solver": "cmaes", "budget": 30}),
    "mixed": (MIXED, {"solver": "random", "constraints": 1, "maximize": True}),
    "lockstep": ([(0, 1)], {"solver": "amalgam", "synchronous": True, "ephemeral": True}),
    "line": ([(0, 1)], {"solver": "random"}),
    "point": ([(1, 1)], {"noisy": True}),
}
FLOATS = [0, -0.0, 5e-324, -1, 1e-300, 1e300, 1.7e308, -1.7e308, math.inf, -math.inf, math.nan]
TEXTS = [
    "",
    " ",
    "\0",
    "@",
    "box@",
    "box@1",
    "é" * 300,
    "\U0001f600\n",
    "%s {0}",
    "'; --",
    "9" * 18,
]
USUAL_TEXTS = {
    "session": list(SESSIONS),
    "solver": ["", "random", "cmaes", "iamalgam", "ego"],
    "page_token": ["", "", "2"],
    "mark": ["0" * 32],
}


class Forger:
    """Fills messages from their descriptors, mostly with values that get past the first checks."""

    def __init__(self, rng, ids):
        self.rng, self.ids = rng, ids
        self.oddity = rng.choice([0.0, 0.05, 0.3])
        self.session = rng.choice(list(SESSIONS))
        self.count = rng.choice([1, 1, 2, 3])

    def message(self, message):
        rng = self.rng
        for field in message.DESCRIPTOR.fields:
            if rng.random() < self.chance_of(field):
                self.fill(message, field)
        return message

    def chance_of(self, field):
        if field.full_name == "asktell.v1.PredictRequest.x":
            return 1 - self.oddity
        if field.full_name == "asktell.v1.UpdateSessionRequest.spec":
            return 0.5  # a forged spec hardly ever fits, and would hide the other fields
        needed = "session name spec space parameters real high ids values amendment lease"
        if field.name in needed.split():
            return 1 - self.oddity
        # A spec has so many fields that it would otherwise never be sound.
        return 0.05 + self.oddity if field.containing_type.name == "SessionSpec" else 0.25

    def fill(self, message, field):
        target, kind = getattr(message, field.name), field.message_type
        if kind and kind.GetOptions().map_entry:
            for key in self.rng.sample(["a", "x0", "population", "step_size", ""], 2):
                if kind.fields_by_name["value"].message_type:
                    self.message(target[key])
                else:
                    target[key] = self.scalar(kind.fields_by_name["value"])
        elif hasattr(target, "extend"):
            for _ in range(self.count if self.rng.random() < 0.8 else self.rng.randrange(7)):
                self.message(target.add()) if kind else target.append(self.scalar(field))
        elif kind:
            target.SetInParent()
            self.message(target)
        else:
            setattr(message, field.name, self.scalar(field))

    def scalar(self, field):
        choice, odd = self.rng.choice, self.rng.random() < self.oddity
        if field.name == "session" and not odd:
            return self.session
        if field.name in ("id", "ids") and not odd:
            return choice(self.ids[self.session])
        match field.cpp_type:
            case Field.CPPTYPE_STRING if field.name == "name" and not odd:
                return choice([*SESSIONS, "a", f"n{self.rng.randrange(10**6)}"])
            case Field.CPPTYPE_STRING:
                return choice(TEXTS if odd else USUAL_TEXTS.get(field.name, ["", "a", "b"]))
            case Field.CPPTYPE_BOOL:
                return choice([False, True])
            case Field.CPPTYPE_DOUBLE:
                return choice(FLOATS if odd else [1, 2] if field.name == "high" else [0, 0.5, 1])
            case Field.CPPTYPE_UINT32 | Field.CPPTYPE_UINT64 if odd:
                return choice(
                    [0, 1001, 2**64 - 1 if field.cpp_type == Field.CPPTYPE_UINT64 else 99]
                )
            case Field.CPPTYPE_INT64 if odd:
                return choice([0, -1, 2**63 - 1, -(2**63)])
            case _:
                return choice([0, -1, 2**31 - 1] if odd else [1, 2, 3, 4])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("arbitrary") / "store.db") as process:
        yield process


@pytest.fixture(scope="module")
def client(server):
    with asktell.connect(server.address) as connected:
        yield connected


@pytest.fixture(scope="module")
def send(server):
    """Sends bytes, and returns the status. On the wire, every RPC is a pair of streams."""
    metadata = [("authorization", f"Bearer {server.endpoint['token']}")]

    def call(rpc, data):
        method = channel.stream_stream(f"/{SERVICE.full_name}/{rpc}")
        try:
            list(method(iter([data]), metadata=metadata))
        except grpc.RpcError as error:
            assert error.code() in REFUSALS, f"{rpc}: {error.details()}\n{server.log.read_text()}"
            return error.code()
        return Code.OK

    with server.channel() as channel:
        yield call


def fresh_sessions(client):
    for status in client.sessions():
        client.delete(status.name)
    ids = {}
    for name, (space, keywords) in SESSIONS.items():
        session = client.session(name, space, seed=1, lease=None, **keywords)
        ids[name] = session.ask(6).ids.tolist()
        session.tell(ids[name][:1], [asktell.Outcome(1.0, [0.0] * session.spec.constraints)])
    client.session("line").add([[0.1], [0.5], [0.9]], [1.0, 2.0, 4.0])
    return ids


def without_waiting(request):
    ask = (
        request.ask
        if isinstance(request, pb.ExchangeRequest) and request.HasField("ask")
        else request
    )
    if isinstance(ask, pb.AskRequest):
        ask.wait.seconds = min(ask.wait.seconds, 0)
        ask.wait.nanos = min(ask.wait.nanos, 1)
    return request


def test_arbitrary_requests(server, client, send):
    rare = ["DeleteSession", "StopSession", "BackupStore", "RenderReport", "ListSolvers"]
    answered = set()
    for rng in map(random.Random, range(25)):
        ids = fresh_sessions(client)
        # Some requests are seldom sound, and get more tries until one has been.
        weights = [40 if rpc not in answered else 1 if rpc in rare else 6 for rpc in RPCS]
        for rpc in rng.choices(list(RPCS), weights, k=80):
            request = Forger(rng, ids).message(getattr(pb, RPCS[rpc].input_type.name)())
            if send(rpc, without_waiting(request).SerializeToString()) == Code.OK:
                answered.add(rpc)
        for status in client.sessions():
            assert status.solver and status.reason != "solver_failed", status
            ask = without_waiting(pb.AskRequest(session=status.name, with_params=True))
            assert send("Ask", ask.SerializeToString()) == Code.OK
    assert answered == set(RPCS)
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("rpc", RPCS)
def test_arbitrary_bytes(send, rpc):
    @settings(SETTINGS, max_examples=10)
    @given(st.binary(max_size=40))
    @example(b"\n\x02\xff\xfe")  # text that is not UTF-8
    @example(b"\n\xff\xff\xff\xff\x07")  # a length that is a lie
    def check(data):
        send(rpc, data)

    check()
