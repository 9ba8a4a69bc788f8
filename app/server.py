"""Starting and stopping the server. Heavy modules are imported late, after the environment is set for them."""

import errno
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from digitlab.app.config import ENVIRONMENT, Config
from digitlab.app.web.addresses import build_token_link, get_local_url, list_network_urls
from digitlab.model.errors import InputError

if TYPE_CHECKING:
    from digitlab.app.store.store import Store

MIN_OPEN_FILES = 4096


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    home: Path | None = None,
    open_browser: bool = True,
    origins: Sequence[str] = (),
    require_token: bool = False,
    new_links: bool = False,
) -> None:
    """Serve until Ctrl-C. Tokens are needed beyond loopback, and on it too with `require_token`.

    Raises InputError where the port, the home or an origin cannot be used.
    """
    _prepare_process()
    from digitlab.app.jobs.scheduler import run_scheduler
    from digitlab.app.store.store import Store

    origins = tuple(map(parse_origin, origins))
    with _create_listener(host, port) as listener:
        store = Store(home)
        store.prepare()
        address, port = listener.getsockname()[:2]
        is_shared = require_token or not ip_address(address).is_loopback
        config = Config(store.directory, host, address, port, origins, is_shared)
        if new_links:
            store.classroom.renew_links()
        owner_link = _print_links(config, store)
        if open_browser:  # Its request waits in the socket until the server is ready.
            threading.Thread(target=webbrowser.open, args=(owner_link,), daemon=True).start()
        # No access log: it would cost time, and hold tokens.
        options = uvicorn.Config(
            partial(_load_app, config),
            factory=True,
            workers=workers,
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
        )
        with run_scheduler(store), suppress(KeyboardInterrupt):
            if workers > 1:
                Multiprocess(options, [listener]).run()
            else:
                uvicorn.Server(options).run([listener])


def _prepare_process() -> None:
    os.environ.update(ENVIRONMENT)
    if sys.platform != "win32":
        import resource

        # macOS allows 256 open files at first, and a class opens more connections than that.
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, MIN_OPEN_FILES), hard_limit))


def _load_app(config: Config) -> ASGIApp:
    from digitlab.app.service import create_app

    return create_app(config)


def parse_origin(origin: str) -> str:
    parts = urlsplit(origin.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or "*" in origin:
        raise InputError(f"{origin!r} is not an origin. Give a scheme and a host, such as https://example.org.")
    return f"{parts.scheme}://{parts.netloc}"


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Stop what is using it, or choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # Phones leave without closing their connections.
    return listener


def _print_links(config: Config, store: Store) -> str:
    """Print the links, and return the owner's."""
    owner_link, lines = f"{get_local_url(config)}/", []
    if config.is_shared:
        links = store.classroom.get_links()
        owner_link = build_token_link(get_local_url(config), links.owner_token)
        lines += [f"Link for the class: {build_token_link(list_network_urls(config)[0], links.class_token)}"]
        lines += ["The view Class has it for the projector, as a QR code."]
    lines += [f"Models and data are kept in {config.home}", "Press Ctrl-C to stop."]
    print(f"digitlab is running at {owner_link}", *lines, sep="\n", flush=True)
    return owner_link
