"""The shortcut between a process and its private server: the service's messages on a bare socket.

A round trip through gRPC passes six threads, and takes longer than a generation of a cheap
objective. Both ends of the shortcut are the same installation, so it is no part of the contract.

The client sends its token, and then frames that each get one in answer. A frame is a header and a
message. A request's header names its method, and an answer's its gRPC status code; unless that is
0, the message is the error's text.
"""

import struct

from asktell_proto.v1 import service_pb2

(SERVICE,) = service_pb2.DESCRIPTOR.services_by_name.values()

HEADER = struct.Struct("<BI")
"""The method's index or the status code, and the length of the message."""
