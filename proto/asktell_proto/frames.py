"""How messages travel where gRPC alone does not say: the private socket, and a refusal's mark.

The private socket joins a process to a server that it has started. A round trip through gRPC passes
six threads, and takes longer than a generation of a cheap objective. Both ends of the socket are
the same installation, so its framing may change between versions.

The client sends its token, and then frames that each get one in answer. A frame is a header and a
message. A request's header names its method, and an answer's its gRPC status code; unless that is
0, the message is the error's text.
"""

import struct

from asktell_proto.v1 import service_pb2

(SERVICE,) = service_pb2.DESCRIPTOR.services_by_name.values()

HEADER = struct.Struct("<BI")
"""The method's index or the status code, and the length of the message."""

STATUSES = (
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND"),
    *("ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"),
    *("ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"),
    "UNAUTHENTICATED",
)
"""The names of gRPC's status codes, by number."""

REFUSED = ("asktell-refused", "1")
"""Trailing metadata. It tells the server's status from one that gRPC gives a lost connection."""
