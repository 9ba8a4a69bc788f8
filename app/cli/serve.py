"""digitlab serve"""

from pathlib import Path
from typing import Any

import click

from digitlab.app.cli.arguments import home_option


@click.command("serve", context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", help="0.0.0.0 accepts other hosts on your network, with tokens.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), help="0 selects any free port.")
@click.option("--workers", default=1, type=click.IntRange(1), help="The number of processes that handle requests.")
@click.option("--no-browser", is_flag=True, help="Do not open the page in a browser.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Allow API calls from this origin. Repeatable.")
@click.option("--require-token", is_flag=True, help="Require tokens on loopback too, as behind a proxy.")
@click.option("--new-links", is_flag=True, help="Revoke the owner's link and the class's, and create new ones.")
@home_option
def start_server(no_browser: bool, allow_origin: tuple[str, ...], home_path: Path | None, **options: Any) -> None:
    """Start the server and open the page."""
    from digitlab.app import server

    server.serve(home=home_path, open_browser=not no_browser, origins=allow_origin, **options)
