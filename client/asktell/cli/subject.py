"""What a command is about: a problem file, or the name of a session."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asktell.cli.common import flag, open_client
from asktell.cli.output import print_status, say
from asktell.errors import Conflict, InvalidInput, NotFound
from asktell_proto import ids

if TYPE_CHECKING:
    from asktell.client import Client
    from asktell.problem.file import ProblemFile
    from asktell.session import Session
    from asktell_proto.table import Layout

same_objective_option = flag(
    "--same-objective", help="Go on although the program or its inputs have changed."
)


def subject_command(name: str | None = None, **settings: Any) -> Callable[[Any], click.Command]:
    """A command whose first argument is PROBLEM."""
    epilog = "PROBLEM is a problem file (.toml), or the name of a session."

    def decorate(function: Any) -> click.Command:
        command = click.command(name, epilog=epilog, context_settings=settings)
        return command(click.argument("problem")(function))

    return decorate


def is_problem_file(argument: str) -> bool:
    return argument.lower().endswith(".toml")


@dataclass
class Subject:
    """An open session, with its problem file if the command named one."""

    client: "Client"
    session: "Session"
    problem: "ProblemFile | None" = None

    @cached_property
    def layout(self) -> "Layout":
        from asktell_proto.table import Layout

        return Layout.of(self.session.spec)

    def ids(self, texts: Iterable[str]) -> list[int]:
        try:
            return [ids.parse(text, self.session.id) for text in texts]
        except ValueError as error:
            raise InvalidInput(str(error)) from None

    def print_status(self, as_json: bool = False) -> None:
        print_status(self.session.status(), as_json)

    def print_status_and_advice(self, as_json: bool, wait_for_models: bool = False) -> None:
        advises = self.session.connection.supports("advice")
        advice = self.session.advice(wait_for_models=wait_for_models) if advises else []
        print_status(self.session.status(), as_json, advice)


def problem_and_store(
    argument: str, server: str | None, store: Path | None, create: bool = False
) -> "tuple[ProblemFile | None, Path | None]":
    """A problem file's default store lies beside it."""
    from asktell.problem.file import ProblemFile

    problem = ProblemFile(Path(argument)) if is_problem_file(argument) else None
    if problem and not (server or store):
        store = problem.store
        if not (create or store.exists()):
            raise NotFound(f"{argument} has no session yet; `asktell run` or `ask` starts one")
    return problem, store


@contextmanager
def open_subject(
    argument: str,
    server: str | None,
    store: Path | None,
    *,
    create: bool = False,
    accept_change: bool = False,
    takes_edits: bool = False,
) -> Iterator[Subject]:
    """Its candidates have no lease. With `create`, the session takes the problem file's edits.
    Otherwise they are only mentioned, unless the caller `takes_edits` itself."""
    from asktell.problem import edits, sessions

    problem, store = problem_and_store(argument, server, store, create)
    with open_client(server, store, create=create and bool(problem)) as client:
        if not problem:
            session = client.session(argument, lease=None)
        elif create:
            session = sessions.create_or_attach(
                client, problem, accept_change=accept_change, say=say
            )
        else:
            session = sessions.attach(client, problem)
            if not takes_edits and (keys := edits.differences(session.spec, problem)):
                say(
                    f"{problem.path} differs from its run in {edits.in_words(keys)}. This command "
                    "goes by the run, which `asktell update` would change."
                )
        try:
            yield Subject(client, session, problem)
        except (InvalidInput, Conflict) as error:
            raise type(error)(ids.spell_out(str(error))) from None
