"""A client sends nothing that its server would ignore."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import grpc
import pytest

import asktell
from asktell.client import in_memory
from asktell.transport.grpc_link import GrpcLink
from asktell_proto import pb
from asktell_proto.features import FEATURES


def test_a_server_says_what_it_is(client, shared_server):
    answer = client.connection.call("GetServer", pb.GetServerRequest())
    assert (answer.version, answer.store) == (version("asktell"), str(shared_server.store))
    assert list(answer.features) == list(FEATURES)


def test_a_server_is_asked_once_and_a_private_one_never(client, monkeypatch):
    asked, call = [], GrpcLink.call
    monkeypatch.setattr(GrpcLink, "call", lambda *given: asked.append(given[1]) or call(*given))
    with in_memory() as private:
        for feature in [*FEATURES] * 2:
            private.connection.require(feature)
            client.connection.require(feature)
    assert asked == ["GetServer"]


def test_a_server_without_the_method_has_no_features():
    old = grpc.server(ThreadPoolExecutor(1))
    port = old.add_insecure_port("127.0.0.1:0")
    old.start()
    try:
        with (
            asktell.connect(f"127.0.0.1:{port}") as client,
            pytest.raises(asktell.AskTellError, match="does not support saying .* upgrade"),
        ):
            client.connection.require("get_server")
    finally:
        old.stop(0)
