"""The URLs at which a server can be reached."""

import socket
from ipaddress import ip_address

import ifaddr

from digitlab.app.config import Config


def get_local_url(config: Config) -> str:
    loopback = "::1" if ":" in config.address else "127.0.0.1"
    return _format_url(loopback if ip_address(config.address).is_unspecified else config.address, config.port)


def list_network_urls(config: Config) -> list[str]:
    """Return the URLs for other devices, the most likely first. Never cached, because a laptop changes networks."""
    bound_address = ip_address(config.address)
    if bound_address.is_loopback:  # Other devices can connect only through a proxy.
        return [*config.origins, get_local_url(config)]
    if not bound_address.is_unspecified:
        return [get_local_url(config), *config.origins]
    ipv4_addresses = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str))
    hosts = [ip for ip in ipv4_addresses if not (ip_address(ip).is_loopback or ip_address(ip).is_link_local)]
    hosts.sort(key=lambda ip: ip.startswith("172."))  # These usually belong to containers and virtual machines.
    return [*(_format_url(host, config.port) for host in hosts or [socket.gethostname()]), *config.origins]


def build_token_link(base_url: str, token: str) -> str:
    return f"{base_url}/?token={token}"


def _format_url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
