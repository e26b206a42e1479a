"""Commands that look at and manage sessions."""

import hashlib
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asktell.cli.common import (
    PATH,
    flag,
    json_option,
    open_client,
    open_connection,
    server_option,
    server_or_store,
)
from asktell.cli.output import print_json, print_table, say
from asktell.cli.subject import open_subject, problem_and_store, subject_command
from asktell.display.status import amount
from asktell.errors import InvalidInput, NotFound
from asktell.installation import require_package

if TYPE_CHECKING:
    from asktell_proto import pb


@click.command()
@server_or_store
@json_option
def ls(server: str | None, store: Path | None, as_json: bool) -> None:
    """List the sessions."""
    if as_json:
        with open_client(server, store) as client:
            return print_json(client.sessions())
    from asktell_proto import pb  # the messages as they are need no NumPy, which is slow to load

    with closing(open_connection(server, store)) as connection:
        pages = list(connection.pages("ListSessions", pb.ListSessionsRequest()))
    rows = [
        (
            s.name,
            s.spec.solver,
            (pb.reason_name(s.stop_reason) or s.state or "running")
            if s.spec.solver
            else s.notes[0],
            _budget_in_brief(s),
            s.counters.pending - s.counters.returned,
            _best_in_brief(s),
        )
        for s in sorted((s for page in pages for s in page.sessions), key=_natural_order)
    ]
    if not rows:
        return say("There are no sessions here. For a problem file's, use `asktell show FILE`.")
    print_table(rows, ("name", "solver", "state", "evaluations", "pending", "best"))


def _natural_order(session: "pb.Session") -> list[str]:
    """run-2 before run-10."""
    return [
        part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", session.name)
    ]


def _budget_in_brief(session: "pb.Session") -> str:
    spent, budget = session.counters.spent or session.counters.evaluations, session.spec.budget
    return amount(spent).replace(",", "") + (f"/{budget}" if budget else "")


def _best_in_brief(session: "pb.Session") -> str:
    if session.front_size:
        return f"a front of {session.front_size}"
    if not session.HasField("best"):
        return ""
    return f"{session.best.value:.8g}" if session.best.feasible else "none"


@subject_command()
@flag("--watch", "live", help="Follow it until it finishes.")
@server_or_store
@json_option
def show(problem: str, live: bool, server: str | None, store: Path | None, as_json: bool) -> None:
    """Show a session's state and best result."""
    if live and as_json:
        raise InvalidInput("give either --watch or --json, not both")
    with open_subject(problem, server, store) as subject:
        if live:
            require_package("--watch", "rich")
            from asktell.cli.watch import watch

            return watch(subject.session)
        subject.print_status_and_advice(as_json)


@subject_command()
@click.option("--output", "-o", type=PATH, help="The file. Default: NAME.html.")
@server_or_store
def report(problem: str, output: Path | None, server: str | None, store: Path | None) -> None:
    """Write a session's dashboard page as one HTML file."""
    with open_subject(problem, server, store) as subject:
        path = output or _report_file(subject.session.name)
        subject.session.report(path)
    say(f"Wrote {path}")


def _report_file(name: str) -> Path:
    """A name that has to be changed gets a digest, so that two sessions never share a file."""
    stem = re.sub(r"[^\w-]+", "_", name)[:60]
    if stem != name:
        stem += f".{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return Path(f"{stem}.html")


@subject_command()
@server_or_store
@json_option
def stop(problem: str, server: str | None, store: Path | None, as_json: bool) -> None:
    """Hand out no more candidates. Results in flight are still taken."""
    with open_subject(problem, server, store) as subject:
        subject.session.stop()
        subject.print_status(as_json)


@subject_command()
@flag("--yes", "-y", help="Do not ask.")
@server_or_store
def delete(problem: str, yes: bool, server: str | None, store: Path | None) -> None:
    """Remove a session and its results for good."""
    file, store = problem_and_store(problem, server, store)
    name = file.name if file else problem
    if not yes and not sys.stdin.isatty():
        raise InvalidInput("deleting a session cannot be undone; add --yes to confirm it")
    if not yes:
        click.confirm(f"Delete {name!r} and all its results?", abort=True)
    with open_client(server, store) as client:
        if not client.delete(name):
            raise NotFound(f"there is no session {name!r}; `asktell ls` lists them")


@click.command()
@click.argument("name", required=False)
@server_option
@json_option
def solvers(name: str | None, server: str | None, as_json: bool) -> None:
    """List the solvers, or the options of the solver NAME."""
    from asktell.client import in_memory
    from asktell_proto.codec import from_scalar

    with open_client(server, None) if server else in_memory() as client:
        found = {solver.name: solver for solver in client.solvers()}
    if name is None:
        header = ["solver", "summary"]
        rows: list[list[object]] = [[s.name, s.summary] for s in found.values()]
    elif name in found:
        header = ["option", "values", "default", "meaning"]
        rows = [
            [o.name, " | ".join(o.choices) or o.type, from_scalar(o.default_value), o.meaning]
            for o in found[name].options
        ]
    else:
        raise InvalidInput(f"unknown solver {name!r}; choose from {', '.join(found)}")
    if as_json:
        return print_json([dict(zip(header, row, strict=True)) for row in rows])
    if not rows:
        return print(f"{name} has no options.")
    if name:  # only the last column can wrap
        header = ["option", "default", "values: meaning"]
        rows = [[n, "derived" if d is None else d, f"{v}: {meaning}"] for n, v, d, meaning in rows]
    print_table(rows, header)


@click.command()
@click.argument("path", type=PATH)
@server_or_store
def backup(path: Path, server: str | None, store: Path | None) -> None:
    """Copy a store to a new file, even while it is in use."""
    with open_client(server, store) as client:
        client.backup(path)
