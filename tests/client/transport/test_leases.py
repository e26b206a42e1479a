"""Why candidates come back when no evaluator says so."""

import asktell


def test_a_client_that_is_closed_says_so(client, shared_server, name):
    with asktell.connect(shared_server.address) as other:
        other.session(name, [(0, 1)], solver="random", lease=60).ask(1)
    (trouble,) = client.session(name).overview().troubles
    assert (trouble.kind, trouble.message) == ("handed back", "The client was closed.")


def test_the_candidates_of_a_dead_process_are_freed_with_that_reason(client, name, monkeypatch):
    session = client.session(name, [(0, 1)], solver="random", lease=60)
    session.ask(1)
    monkeypatch.setattr("asktell.session_calls.reading.has_died", lambda _: True)
    session.free_abandoned()
    (trouble,) = session.overview().troubles
    assert trouble.message == "The evaluator's process had died."
