"""Limits, set well above real use, that keep any one request from exhausting the server."""

from asktell_server.errors import InvalidArgument

DIMENSION = 10_000
OBJECTIVES = 6
RESIDUALS = 10_000
CONSTRAINTS = 1_000
LINEAR_CONSTRAINTS = 200
LINEAR_PARAMETERS = 1_000  # those that appear in any
STEPS = 10_000
CURVE_NUMBERS = 200_000  # a whole curve has to fit in a page of results
BUDGET = 900_000_000
CHANGES = 1_000  # of one session's spec
FORMER_VALUES = 1_000  # of one choice
NAME_LENGTH = 200
SPEC_BYTES = 1_000_000
REQUEST_BYTES = 32 * 2**20
ENTRIES = 4_000_000  # in one binary message; that many unpacked doubles would be too many bytes
RESPONSE_BYTES = 3_500_000  # clients refuse more than 4 MB by default
ADDED_POINTS = 100_000
OPEN_CANDIDATES = 250_000
OPEN_COORDINATES = 10_000_000
OPEN_PROGRESS = 20_000_000  # numbers in the curves of one session's running candidates
REPORTS = 100_000  # in one call
WAITING_ASKS = 10_000
OPEN_SESSIONS = 20_000  # in memory, as those with leases must be
EPHEMERAL_SESSIONS = 1_000
EPHEMERAL_BYTES = 32_000_000
SHORTEST_LEASE = 0.01
LONGEST_LEASE = 366 * 86_400.0
LONGEST_WAIT = 3_600.0


def at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InvalidArgument(f"{what} is {size}; the limit is {limit}")


def short_text(field: str, text: str) -> str:
    if len(text) > NAME_LENGTH:
        raise InvalidArgument(f"{field} has {len(text)} characters; the limit is {NAME_LENGTH}")
    return text
