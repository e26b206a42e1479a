"""`asktell serve`: run a server in this process."""

import gc
import logging
import sys
from pathlib import Path
from typing import Any

import click

from asktell.cli.common import PATH, dashboard_option, flag
from asktell.errors import AskTellError
from asktell.installation import require_server
from asktell_proto.endpoint import DEFAULT_ADDRESS, default_store, store_connection_file


@click.command()
@click.option(
    "--listen", default=DEFAULT_ADDRESS, help="HOST:PORT. Beyond loopback the server uses TLS."
)
@click.option(
    "--store",
    type=PATH,
    envvar="ASKTELL_STORE",
    help="The store. Default: one in your data folder.",
)
@click.option(
    "--connection-file", type=PATH, help="Write another copy of the connection file here."
)
@click.option("--advertise", help="The host name to put in the connection file.")
@flag("--tls", help="Use TLS on loopback too.")
@click.option("--certificate", type=PATH, help="A PEM certificate, instead of the server's own.")
@click.option("--key", type=PATH, help="That certificate's private key.")
@flag("--no-auth", help="Let in everyone on this machine. Loopback only.")
@dashboard_option
@flag("--standby", help="Wait until the store's server stops or falls silent, and then take over.")
@flag("--verbose", "-v", help="Log more.")
def serve(store: Path | None, no_auth: bool, verbose: bool, **others: Any) -> None:
    """Run a server until SIGTERM or Ctrl-C."""
    require_server("Running a server")
    from asktell_server.solving.blas import use_one_blas_thread

    use_one_blas_thread()
    gc.disable()  # until `app.serve`, as imports leave no garbage
    from asktell_server import app
    from asktell_server.errors import CannotStart

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("asktell_server").setLevel(logging.INFO if verbose else logging.WARNING)
    settings = app.Settings((store or default_store()).expanduser(), auth=not no_auth, **others)

    def announce(running: app.Server) -> None:
        file = settings.connection_file or store_connection_file(settings.store)
        print(f"Serving {running.store.path} at {running.endpoint.address}", file=sys.stderr)
        print(f"Connection file: {file}", file=sys.stderr)

    try:
        app.serve(settings, announce)
    except CannotStart as error:
        raise AskTellError(str(error)) from None
