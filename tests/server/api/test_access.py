"""Promise 9: nobody else gets in."""

import json
import sys
from pathlib import Path

import psutil
import pytest
import trustme

import asktell
from asktell.transport.grpc_link import grpc
from asktell_proto.endpoint import is_loopback
from asktell_proto.v1 import service_pb2
from harness import ASKTELL, ServerProcess, cli, eventually, free_address, running

Code = grpc.StatusCode
BOX = [(0, 1)] * 2
SERVICE = service_pb2.DESCRIPTOR.services_by_name["AskTellService"]
READING = {"CheckStore", "GetServer", "ListHeadlines", "GetSession", "GetOverview", "RenderReport"}
READING |= {"ListSessions", "ListEvaluations", "ExportEvaluations", "ListSolvers", "Predict"}
READING |= {"FindResults"}


@pytest.fixture
def no_loopback(monkeypatch):
    """Commands and clients take 127.0.0.1 for an address that other machines can reach."""
    script = "from asktell_proto import endpoint; endpoint.is_loopback = lambda host: False\n"
    script += "from asktell.cli import main; main()"
    monkeypatch.setattr("harness.ASKTELL", [sys.executable, "-c", script])
    monkeypatch.setattr("asktell_proto.endpoint.is_loopback", lambda host: False)


def code_of(channel, method, authorization=None):
    metadata = [("authorization", authorization)] if authorization else []
    try:
        list(channel.stream_stream(method)(iter([b""]), metadata=metadata, timeout=60))
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


def codes(server, authorization):
    with server.channel() as channel:
        return {
            rpc.name: code_of(channel, f"/{SERVICE.full_name}/{rpc.name}", authorization)
            for rpc in SERVICE.methods
        }


def beside(server, suffix):
    return Path(f"{server.store}.{suffix}")


def edited(folder, endpoint, **changes):
    (path := folder / "edited.json").write_text(json.dumps(endpoint | changes))
    return path


def test_every_call_needs_the_token(shared_server):
    token = shared_server.endpoint["token"]
    assert len(token) >= 43  # 256 bits
    for wrong in (None, "Bearer ", "Bearer wrong", f"Bearer {token[:-1]}", f"Bearer {token}x"):
        assert set(codes(shared_server, wrong).values()) == {Code.UNAUTHENTICATED}
    with shared_server.channel() as channel:
        reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        assert code_of(channel, reflection) == Code.UNAUTHENTICATED
        assert code_of(channel, "/grpc.health.v1.Health/Check") == Code.OK


def test_the_read_only_token_only_reads(client, shared_server, name):
    file = beside(shared_server, "read-only.connection.json")
    found = codes(shared_server, f"Bearer {json.loads(file.read_text())['token']}")
    assert {rpc for rpc, code in found.items() if code != Code.PERMISSION_DENIED} == READING
    assert Code.UNAUTHENTICATED not in found.values()
    client.session(name, BOX, solver="random").ask(1)
    with asktell.connect(file) as reader:
        assert len(reader.session(name).pending()) == 1
        with pytest.raises(asktell.NotAllowed, match="only read"):
            reader.session(name).ask()


def test_another_user_of_the_machine_has_no_token(shared_server, tmp_path, monkeypatch):
    monkeypatch.setenv("ASKTELL_HOME", str(tmp_path))
    with asktell.connect(shared_server.address) as other, pytest.raises(asktell.NotAllowed):
        other.sessions()
    monkeypatch.setenv("ASKTELL_TOKEN", shared_server.endpoint["token"])
    with asktell.connect(shared_server.address) as trusted:
        assert trusted.solvers()


def test_a_private_server_wants_a_token_too():
    with asktell.client.in_memory() as client:
        address = client.connection.locator.locate().address
        with asktell.connect(address) as other, pytest.raises(asktell.NotAllowed):
            other.sessions()


def test_what_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.9.9.9", "[::1]", "localhost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "[::]", "", "192.0.2.1", "localhost.example"]))


def test_no_auth_is_refused_beyond_loopback(tmp_path, no_loopback):
    options = ["--no-auth", "--store", tmp_path / "a.db", "--listen", "127.0.0.1:0"]
    assert "loopback only" in cli("serve", *options, check=False).stderr


def test_no_auth_on_loopback(tmp_path):
    with ServerProcess(tmp_path / "b.db", "--no-auth") as server:
        assert codes(server, None)["ListSessions"] == Code.OK


def test_beyond_loopback_the_server_makes_its_own_certificate(tmp_path, no_loopback):
    options = ["--connection-file", tmp_path / "out" / "link.json"]
    with ServerProcess(tmp_path / "store.db", *options, umask=0) as server:
        assert set(codes(server, f"Bearer {server.endpoint['token']}").values()) == {
            Code.UNAVAILABLE  # as that channel has no TLS
        }
        with asktell.connect(tmp_path / "out" / "link.json") as client:
            assert client.session("run", BOX, solver="random").ask(1)
        assert "PRIVATE KEY" not in json.dumps(server.endpoint)
        files = [path for path in tmp_path.rglob("*.*") if path != server.log]
        assert len(files) >= 6 and {path.stat().st_mode & 0o777 for path in files} == {0o600}

        impostor = trustme.CA().cert_pem.bytes().decode()
        with (
            asktell.connect(
                edited(tmp_path, server.endpoint, certificate=impostor), timeout=0
            ) as wary,
            pytest.raises(asktell.ServerUnavailable),
        ):
            wary.sessions()


def test_a_client_sends_no_token_in_the_clear_beyond_loopback(shared_server, no_loopback):
    with pytest.raises(asktell.InvalidInput, match="no certificate"):
        asktell.connect(shared_server.connection_file).sessions()
    with pytest.raises(asktell.InvalidInput, match="connection file"):
        asktell.connect(free_address(), token="secret").sessions()


@pytest.mark.parametrize(
    "identity", ["*.cluster.example", "127.0.0.1", "ops@cluster.example a.cluster.example"]
)
def test_a_given_certificate(tmp_path, identity):
    """From an authority that the client has never heard of, and in one file with its key."""
    both = tmp_path / "both.pem"
    trustme.CA().issue_cert(*identity.split()).private_key_and_cert_chain_pem.write_to_path(both)
    with ServerProcess(tmp_path / "store.db", "--certificate", both, "--key", both) as server:
        assert server.endpoint["certificate"] in both.read_text()
        assert "PRIVATE KEY" not in server.connection_file.read_text()
        with asktell.connect(server.connection_file) as client:
            assert client.sessions() == []


def test_a_certificate_for_no_host_is_explained(tmp_path):
    both = tmp_path / "both.pem"
    trustme.CA().issue_cert("ops@a.example").private_key_and_cert_chain_pem.write_to_path(both)
    options = ["--store", tmp_path / "store.db", "--listen", "127.0.0.1:0"]
    refusal = cli("serve", *options, "--certificate", both, "--key", both, check=False)
    assert "names no host" in refusal.stderr


def test_a_key_that_does_not_fit_is_explained(tmp_path):
    authority, certificate, key = trustme.CA(), tmp_path / "cert.pem", tmp_path / "key.pem"
    authority.issue_cert("a.example").cert_chain_pems[0].write_to_path(certificate)
    authority.issue_cert("b.example").private_key_pem.write_to_path(key)
    options = ["--store", tmp_path / "store.db", "--listen", "127.0.0.1:0"]
    refusal = cli("serve", *options, "--certificate", certificate, "--key", key, check=False)
    assert "cannot use the certificate" in refusal.stderr and "BEGIN" not in refusal.stderr


def test_no_secret_is_in_a_log_an_argument_an_environment_or_the_store(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef f(x): time.sleep(600)")
    with ServerProcess(tmp_path / "store.db", "--tls", "--verbose") as server:
        keys = json.loads(beside(server, "keys.json").read_text())
        secrets = [keys["token"], keys["read_token"], keys["private_key"].splitlines()[1]]
        command = [*ASKTELL, "work", "slow:f", "--bounds", "[[0, 1]]", "--solver", "random"]
        command += ["--workers", 2, "--server", server.connection_file]
        with (
            (tmp_path / "work.log").open("w") as log,
            running(command, cwd=tmp_path, stdout=log, stderr=log) as evaluator,
            asktell.connect(server.connection_file) as client,
        ):
            eventually(lambda: len(psutil.Process(evaluator.pid).children()) >= 2)
            family = [psutil.Process(pid) for pid in (server.process.pid, evaluator.pid)]
            family += [child for parent in family for child in parent.children(recursive=True)]
            seen = [f"{process.cmdline()} {process.environ()}" for process in family]
            seen += [repr(client.connection.locator.locate()), repr(client.sessions())]
            nearly = edited(tmp_path, server.endpoint, token=keys["token"] + "x")
            seen.append(cli("ls", "--server", nearly, check=False).stderr)
            nearly.write_text(server.connection_file.read_text()[:-20])
            seen.append(cli("ls", "--server", nearly, check=False).stderr)
            evaluator.terminate()
            evaluator.wait(60)
        server.terminate()
    files = (server.log, tmp_path / "work.log", server.store)
    seen += [path.read_text(errors="replace") for path in files]
    assert "session 'slow:f': created" in server.log.read_text()
    assert not [text for text in seen for secret in secrets if secret in text]


def test_a_solver_name_is_never_imported(client, name):
    with pytest.raises(asktell.InvalidInput, match="unknown solver"):
        client.session(name, BOX, solver="asktell_solvers.random_search:RandomSearch")
