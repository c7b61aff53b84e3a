"""What an operator can set. It imports nothing heavy, so `--help` can show the defaults."""

import dataclasses
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServerOptions:
    name: str = "cadan"
    host: str = "127.0.0.1"
    grpc_port: int | None = None
    max_body_mb: int = 96  # Room for the largest photo that the graph takes, in base64.
    max_queue: int = 256
    read_timeout: float = 60.0
    api_key: str = dataclasses.field(default="", repr=False)
    allowed_hosts: Sequence[str] = ()
    allowed_origins: Sequence[str] = ()
    access_log: str | None = None  # A file, or "-" for stderr.

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"
