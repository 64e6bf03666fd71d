"""Putting our proxy and our CA in front of the ones that the user already has."""

import re
import ssl
from collections.abc import Iterable, Mapping
from pathlib import Path

import certifi

from ..errors import FootprintError
from ..wire.urls import is_http_url
from . import tool_roots

# Each of these adds to a program's roots.
_EXTRA_ROOTS = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "DENO_CERT")
# Each of these replaces them. The later ones are for the tools that an agent runs, which inherit its proxy.
_ALL_ROOTS = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"),
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_LOOPBACK = "127.0.0.1"


def existing_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """The user's own proxy for each scheme, and under `no` the hosts that bypass it."""
    proxies = {}
    for scheme in ("http", "https"):
        if url := _either_case(environment, f"{scheme}_proxy") or _either_case(environment, "all_proxy"):
            proxies[scheme] = _checked(url if "://" in url else f"http://{url}", scheme)
    return proxies | {"no": _either_case(environment, "no_proxy")} if proxies else {}


def through_proxy(url: str) -> dict[str, str]:
    """No host is exempt, so that an upstream on loopback is seen too. The proxy applies the user's NO_PROXY."""
    variables = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": ""}
    return _both_cases(variables) | {"NODE_USE_ENV_PROXY": "1"}


def direct_to_loopback(environment: Mapping[str, str]) -> dict[str, str]:
    """For a client whose base URL is ours: the user's proxy could not reach it."""
    exempt = _either_case(environment, "no_proxy")
    if exempt == "*" or not existing_proxies(environment):
        return {}
    return _both_cases({"no_proxy": f"{exempt},{_LOOPBACK}".lstrip(",")})


def upstream_trust(environment: Mapping[str, str], folder: Path) -> list[str]:
    """mitmdump's arguments for trusting every CA that the client would have trusted."""
    bundle = _bundle(folder / "upstream.pem", _all_roots(environment))
    arguments = ["--set", f"ssl_verify_upstream_trusted_ca={bundle}"]
    if directory := environment.get("SSL_CERT_DIR") or ssl.get_default_verify_paths().capath:
        arguments += ["--set", f"ssl_verify_upstream_trusted_confdir={directory}"]
    return arguments


def client_trust(environment: Mapping[str, str], ca_certificate: Path, folder: Path) -> dict[str, str]:
    """Variables with which one process, and no other, trusts our CA beside its own."""
    ours = str(ca_certificate)
    extra = _bundle(folder / "extra-roots.pem", [ours, *map(environment.get, _EXTRA_ROOTS)])
    npm_roots = tool_roots.of_npm(environment)
    roots = [ours, *_all_roots(environment), *npm_roots, *tool_roots.of_git_and_pip(environment)]
    everything = _bundle(folder / "roots.pem", roots)
    variables = dict.fromkeys(_EXTRA_ROOTS, extra)
    if npm_roots:  # with which npm ignores Node's extra roots
        variables |= _both_cases({tool_roots.NPM_VARIABLE: everything})
    return variables | dict.fromkeys(_ALL_ROOTS, everything)


def _all_roots(environment: Mapping[str, str]) -> list[str | None]:
    system = ssl.get_default_verify_paths().openssl_cafile
    return [*map(environment.get, _EXTRA_ROOTS + _ALL_ROOTS), system, certifi.where()]


def _bundle(target: Path, sources: Iterable[str | None]) -> str:
    certificates: dict[bytes, None] = {}
    for source in dict.fromkeys(source for source in sources if source):
        try:
            certificates |= dict.fromkeys(_CERTIFICATE.findall(Path(source).read_bytes()))
        except OSError:
            continue  # the client could not have read it either
    target.write_bytes(b"\n".join(certificates) + b"\n")
    return str(target)


def _checked(url: str, scheme: str) -> str:
    if not is_http_url(url):  # the URL may hold a password, so it is not repeated
        raise FootprintError(
            f"{scheme.upper()}_PROXY or ALL_PROXY is not an http:// or https:// proxy, "
            "and record can forward through no other kind"
        )
    return url


def _either_case(environment: Mapping[str, str], name: str) -> str:
    return environment.get(name) or environment.get(name.upper(), "")


def _both_cases(variables: dict[str, str]) -> dict[str, str]:
    return variables | {name.upper(): value for name, value in variables.items()}
