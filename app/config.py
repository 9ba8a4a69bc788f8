"""The configuration of one server."""

from dataclasses import dataclass
from pathlib import Path

# For this process and its children. The library has its own threads, and starting idle BLAS threads takes time.
# PYTHONSAFEPATH keeps child processes from importing from the working directory.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}


@dataclass(frozen=True)
class Config:
    """`home` is the data directory, `address` the IP address that `host` is bound to, and `origins` the CORS origins.

    Unless `is_shared` is set there is no authentication, and every user is the owner.
    """

    home: Path
    host: str = "127.0.0.1"
    address: str = "127.0.0.1"
    port: int = 8000
    origins: tuple[str, ...] = ()
    is_shared: bool = False
