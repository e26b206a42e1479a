"""What the ways to a server have in common: gRPC, and the private socket."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any

from asktell_proto.endpoint import Endpoint


class Refused(Exception):
    """The server has answered a call with a status other than OK. `code` is its name in gRPC."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class NoAnswer(Exception):
    """The server cannot be reached, or the connection was lost."""


class Link(ABC):
    """One way to one running server. Its calls raise `Refused` or `NoAnswer`."""

    endpoint: Endpoint

    @property
    @abstractmethod
    def features(self) -> Collection[str]: ...

    @abstractmethod
    def call(self, method: str, request: Any) -> Any:
        """For Exchange, one round trip."""

    @abstractmethod
    def stream(self, method: str, request: Any) -> Iterator[Any]:
        """For a method that answers in several messages."""

    @abstractmethod
    def close(self) -> None: ...

    def download(self, method: str, request: Any) -> Iterator[bytes]:
        """For a method that streams a file."""
        return (piece.data for piece in self.stream(method, request))
