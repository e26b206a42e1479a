"""`asktell init` and `asktell run`: optimize an external program."""

import shlex
import time
from contextlib import closing
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asktell.cli.common import (
    COUNT,
    PATH,
    dashboard_option,
    json_option,
    open_client,
    server_or_store,
    workers_option,
)
from asktell.cli.output import say
from asktell.cli.subject import Subject, same_objective_option
from asktell.cli.transfer import import_earlier
from asktell.cli.work import evaluate_program
from asktell.errors import InvalidInput

if TYPE_CHECKING:
    from asktell.client import Client
    from asktell.problem.program_slots import ProgramSlots
    from asktell.session import Session

_problem_file = click.argument("path", metavar="[PROBLEM]", type=PATH, default="problem.toml")

_PARTING_SECONDS = 2.0  # for other evaluators to hear that the session has finished
_LONG_SECONDS = 30.0  # after such a run, nobody minds the few seconds that a model takes


@click.command()
@_problem_file
def init(path: Path) -> None:
    """Write a commented problem file to start from."""
    if path.suffix.lower() != ".toml":
        path = path.with_name(f"{path.name}.toml")
    if path.exists():
        raise InvalidInput(f"{path} exists; choose another name")
    starter = resources.files("asktell.problem").joinpath("starter.toml").read_text("utf-8")
    path.write_text(starter.replace("FILE", path.name), "utf-8")
    say(f"Wrote {path}. Edit it, or try it as it is:\n  asktell run {path} --workers 2")


@click.command()
@_problem_file
@workers_option
@click.option("--budget", type=COUNT, help="Evaluations in all, instead of the file's.")
@same_objective_option
@click.option("--listen", help="HOST:PORT, to let `asktell work` join from elsewhere.")
@click.option("--connection-file", type=PATH, help="With --listen: write another copy of it here.")
@click.option("--advertise", help="With --listen: the host name to put in that file.")
@dashboard_option
@server_or_store
@json_option
def run(
    path: Path,
    workers: int,
    budget: int | None,
    same_objective: bool,
    listen: str | None,
    connection_file: Path | None,
    advertise: str | None,
    dashboard: str | None,
    server: str | None,
    store: Path | None,
    as_json: bool,
) -> None:
    """Optimize an external program.

    PROBLEM is its problem file, by default problem.toml. The same command resumes the run, and
    after an edit of the file changes it in place.

    A run goes on only with the same program, unless you give --same-objective. Besides its code and
    copies, up to 14 files that it names are compared, those over 64 MB by their size and 64
    samples. Line endings, the system's tools and Python are not compared. `work` compares only
    scripts and copies, as each machine may have its own build. You can edit written.txt, the list
    of files that count as outputs.
    """
    from asktell.minimizer import resume
    from asktell.problem.file import ProblemFile
    from asktell.problem.program_slots import ProgramSlots
    from asktell.problem.sessions import complete_mark, create_or_attach
    from asktell_proto.endpoint import store_connection_file

    problem = ProblemFile(path)
    top = problem.settings
    top.budget = budget or top.budget
    if not (top.budget or top.time_limit or top.patience or top.target is not None):
        raise InvalidInput(f"{path}: say when to stop, with budget, target, time_limit or patience")
    if (listen and server) or (not listen and (connection_file or advertise)):
        raise InvalidInput(
            "--connection-file and --advertise need --listen, which excludes --server"
        )
    if dashboard and server:
        raise InvalidInput("with --server, give --http to that server's `asktell serve`")
    own_store = store or (None if server else problem.store)
    with (
        closing(ProgramSlots(problem, workers)) as slots,
        _client(server, own_store, listen, connection_file, advertise, dashboard) as client,
    ):
        session = create_or_attach(
            client, problem, lease=60.0, accept_change=same_objective, say=say
        )
        subject = Subject(client, session, problem)
        import_earlier(subject, server, store)
        resume(
            session, top.budget, target=top.target, time_limit=top.time_limit, patience=top.patience
        )
        complete_mark(session, problem)
        say(f"Session {session.name!r}. Each evaluation gets a folder in {problem.folder}/runs.")
        if listen and own_store:
            file = connection_file or store_connection_file(own_store)
            say(f"To join from another machine: asktell work {path} --server {file}")
        start = time.monotonic()
        try:
            helped = _evaluate(session, slots)
        except KeyboardInterrupt:
            subject.print_status(as_json)
            say("Interrupted. The same command resumes the run.")
            raise click.exceptions.Exit(130) from None
        is_long = time.monotonic() - start >= _LONG_SECONDS
        subject.print_status_and_advice(as_json, wait_for_models=is_long)
        if own_store:
            _see_others_off(session, expected=helped or bool(listen or dashboard))
        where = ["--server", server] if server else ["--store", str(store)] if store else []
        _advise(session, shlex.join([str(path), *where]))


def _client(
    server: str | None,
    store: Path | None,
    listen: str | None,
    connection_file: Path | None,
    advertise: str | None,
    dashboard: str | None,
) -> "Client":
    from asktell.client import Client
    from asktell.transport.connection import Connection
    from asktell.transport.locators import OfStore

    if not ((listen or dashboard) and store):
        return open_client(server, store, create=True)
    copy = connection_file and connection_file.absolute()
    where = {"listen": listen, "advertise": advertise, "dashboard": dashboard}
    return Client(Connection(OfStore(store, connection_file=copy, **where)))


def _evaluate(session: "Session", slots: "ProgramSlots") -> bool:
    """Returns whether other evaluators have told results meanwhile."""
    before = session.status(recommend=False)
    _say_awaited(session)
    own = evaluate_program(session, slots)
    return session.status(recommend=False).evaluations > before.evaluations + own


def _say_awaited(session: "Session") -> None:
    status = session.status(recommend=False)
    if awaited := status.pending and status.pending - status.returned - len(session.leased_ids()):
        say(f"{awaited:,} candidates from `asktell ask` wait for `asktell tell`.")


def _see_others_off(session: "Session", expected: bool) -> None:
    """The server ends with this command, so it first takes the results that are in flight."""
    if leased := session.leased_ids():
        say(f"Waiting for {len(leased):,} evaluations that others are running.")
    while session.leased_ids():
        time.sleep(0.5)
    if expected or leased:
        time.sleep(_PARTING_SECONDS)


def _advise(session: "Session", subject: str) -> None:
    status = session.status(recommend=False)
    if status.failed > status.added_failed:
        say(f"To see why points failed: asktell export {subject}")
        say(f"To queue them again: asktell retry {subject}")
    if status.reason == "solver_failed" or not status.best:
        raise click.exceptions.Exit(1)
