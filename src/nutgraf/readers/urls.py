"""URL safety: the check for private addresses, the handling of credentials, and redaction for display."""

import ipaddress
import os
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from nutgraf.errors import InputError, OptionError
from nutgraf.utils.messages import add_command_advice

DEFAULT_PORTS = {"http": 80, "https": 443}

_MASK = "***"
_NAT64_NETWORK = ipaddress.IPv6Network("64:ff9b::/96")

_HTTP_SCHEME_PATTERN = re.compile(r"https?://", re.IGNORECASE)
_CREDENTIALS_PATTERN = re.compile(r"^(?P<scheme>https?://)(?P<userinfo>[^/?#]*@)", re.IGNORECASE)
# A mistyped URL is treated as a relative path, so the scheme may follow a directory and have one slash.
_ANY_SCHEME_PATTERN = re.compile(r"(?i)(?:[^:?#]*[/\\])?\s*+(?:feed:)?[a-z][a-z\d+.-]++:[/\\]++")
_DIRECTORY_BEFORE_USERINFO_PATTERN = re.compile(r"(?:[^:?#]*[/\\])?(?=[^\s/\\:?#]{2,}+:\S*@)")
_AUTHORITY_PATTERN = re.compile(r"[^/?#]*")
_IP_AUTHORITY_PATTERN = re.compile(r"(?:localhost|\d+(?:\.\d+){3}|\[[\da-fA-F:.]+\])(?::\d+)?")
_DOMAIN_AUTHORITY_PATTERN = re.compile(r"[\w-]+(?:\.[\w-]+)+\.?(?::\d+)?")
_PATH_PARAMETER_PATTERN = re.compile(r"(;[\w.-]++=)[^/;]*")  # such as ;jsessionid=
_NAMED_PARAMETER_PATTERN = re.compile(r"([A-Za-z_][\w.-]{0,23})=[^=]")  # not a bare Base64 token with padding
# Both the name and the form of the value must match: a long `id` can be the key to an unlisted document.
_PUBLIC_PARAMETER_PATTERN = re.compile(
    r"(?:id|p|page|paged|page_id|post|article|story|item|cat|topic)=\d{1,10}"
    r"|channel_id=UC[\w-]{22}"
    r"|(?:feed|format|type|alt|output)=(?:rss2?|atom|rdf|xml|json|html|pdf)"
    r"|(?:lang|hl)=[a-z]{2}(?:-[A-Z]{2})?"
)


def is_url(source: str) -> bool:
    """Return whether `source` starts with `http://` or `https://`, in any letter case."""
    return _HTTP_SCHEME_PATTERN.match(source) is not None


def get_netloc(url: str) -> str:
    """Return the IDNA-encoded host of `url` with any non-default port, or "" if `url` is invalid."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
    except ValueError:
        return ""
    host = f"[{host}]" if ":" in host else host
    return host if not host or port in (None, DEFAULT_PORTS.get(parts.scheme)) else f"{host}:{port}"


def get_host(netloc: str) -> str:
    """Return `netloc` without its port."""
    return re.sub(r":\d+$", "", netloc)


def parse_netloc(value: str) -> str:
    """Return the netloc in the option `value`: a host, HOST:PORT or a URL. A default port is kept.

    Raises:
        OptionError: If `value` has no valid host.
    """
    # The first form accepts an IPv6 address without brackets.
    if netloc := get_netloc(f"//[{value}]") or get_netloc(f"//{value.split('://', 1)[-1]}"):
        return netloc
    raise OptionError(
        f"{redact_url(value)!r} is not a host: specify a host name or an IP address, with an optional port"
    )


def is_public_address(address: str) -> bool:
    """Return whether the IP `address`, or the IPv4 address embedded in it, is globally routable.

    Raises:
        ValueError: If `address` is not an IP address.
    """
    ip_address = ipaddress.ip_address(address)
    if isinstance(ip_address, ipaddress.IPv6Address):
        is_nat64 = ip_address in _NAT64_NETWORK
        embedded_address = (
            ipaddress.IPv4Address(ip_address.packed[-4:]) if is_nat64 else ip_address.ipv4_mapped
        )
        if embedded_address:
            return is_public_address(str(embedded_address))
        if ip_address.is_site_local:
            return False
    return ip_address.is_global and not (ip_address.is_multicast or ip_address.is_reserved)


def is_host_allowed(url: str, allowed_hosts: Collection[str]) -> bool:
    """Return whether `url` matches one of `allowed_hosts`. An entry without a port matches every port.

    Raises:
        ValueError: If `url` has an invalid port or IPv6 address.
    """
    host = get_host(get_netloc(url))
    parts = urlsplit(url)
    port = parts.port or DEFAULT_PORTS.get(parts.scheme)
    return host in allowed_hosts or f"{host}:{port}" in allowed_hosts


def check_address(address: str, url: str, allowed_hosts: Collection[str]) -> None:
    """Check that a request may be sent to an IP address.

    Args:
        address: An IP address to which the host of `url` resolves.
        url: The URL of the request.
        allowed_hosts: The netlocs that may have a private address.

    Raises:
        InputError: If `address` is private and `url` matches none of `allowed_hosts`.
        ValueError: If `address` is not an IP address.
    """
    if not is_public_address(address) and not is_host_allowed(url, allowed_hosts):
        netloc = get_netloc(url)
        message = f"{netloc} is a private address, and not an allowed host"
        raise InputError(add_command_advice(message, f"allow it with --allow-host {netloc}"))


def get_trusted_netlocs(url: str) -> list[str]:
    """Return the netlocs to allow for a `url` that the user typed: its non-default port, or both defaults."""
    netloc = get_netloc(url)
    has_port = netloc != get_host(netloc)
    return [netloc] if has_port else [f"{netloc}:{port}" for port in DEFAULT_PORTS.values()]


def remove_credentials(url: str) -> str:
    """Return `url` without its userinfo. The query remains, so use `redact_url` for display."""
    return _CREDENTIALS_PATTERN.sub(r"\g<scheme>", url)


def inherit_credentials(url: str, parent_url: str) -> str:
    """Copy the userinfo of `parent_url` to a URL of the same origin.

    Args:
        url: A link or a redirect target.
        parent_url: The URL of the response that contains `url`.

    Returns:
        `url`, unchanged if it already has userinfo or has another origin. An upgrade from http to https
        on the default ports counts as the same origin.
    """
    credentials = _CREDENTIALS_PATTERN.match(parent_url)
    if not credentials or not is_url(url) or _CREDENTIALS_PATTERN.match(url):
        return url
    netloc = get_netloc(url)
    if not netloc or netloc != get_netloc(parent_url):
        return url
    scheme = urlsplit(url).scheme
    is_default_https = scheme == "https" and netloc == get_host(netloc)
    if scheme != urlsplit(parent_url).scheme and not is_default_https:
        return url
    return url.replace("//", "//" + credentials["userinfo"], 1)


def get_password_advice(url: str) -> str:
    """Return the suffix of the error message for an invalid `url`: empty unless it may have a password."""
    return ": percent-encode any /, ? or # in the password" if "@" in url else ""


def redact_url(url: str) -> str:
    """Return `url` without its userinfo, and with its fragment and query values replaced by `***`.

    Parameters that only identify a public document, such as `id=123`, are kept. A secret that is a
    path segment cannot be recognized.

    Args:
        url: A URL, valid or not, or a path. A path is redacted only if it does not exist and resembles
            a URL with a mistyped or missing scheme.

    Returns:
        The text to display. Different URLs can produce the same text, so it is not an identifier.
    """
    if not url.lower().startswith(("http://", "https://")) and os.path.lexists(url):
        return url
    if prefix := _ANY_SCHEME_PATTERN.match(url) or _DIRECTORY_BEFORE_USERINFO_PATTERN.match(url):
        return prefix[0] + _mask_parameters(_remove_userinfo(url[prefix.end() :]))
    return _mask_parameters(url) if "=" in url.partition("?")[2] else url


def _remove_userinfo(location: str) -> str:
    """Return `location`, the text after `://`, without userinfo, even if that has unescaped delimiters."""
    authority = _AUTHORITY_PATTERN.findall(location)[0]
    remainder = location[len(authority) :]
    host = authority.rpartition("@")[2]
    is_domain = _DOMAIN_AUTHORITY_PATTERN.fullmatch(host)
    if _IP_AUTHORITY_PATTERN.fullmatch(authority) or (":" not in authority and is_domain):
        return host + remainder  # There is no password.
    is_valid_host = is_domain or _IP_AUTHORITY_PATTERN.fullmatch(host)
    if "@" not in (remainder.replace("/@", "") if is_valid_host else remainder):  # /@name is an account.
        return host + remainder
    # The last `@` ends a password, unless it is in a query value or fragment: then `suffix` is a secret too.
    prefix, _, suffix = location.rpartition("@")
    possible_url = prefix if is_valid_host or ":" not in authority else prefix.partition("@")[2]
    is_in_parameter = re.search(r"[?#;]", possible_url) or "=" in prefix.partition("?")[2]
    return _MASK if is_in_parameter else suffix


def _mask_parameters(location: str) -> str:
    """Return `location` with its path parameters, query values and fragment masked."""
    location, _, fragment = location.partition("#")
    path, separator, query = location.partition("?")
    masked_path = _PATH_PARAMETER_PATTERN.sub(rf"\1{_MASK}", path)
    masked_query = "&".join(map(_mask_parameter, query.split("&")))
    return masked_path + separator + masked_query + (fragment and f"#{_MASK}")


def _mask_parameter(parameter: str) -> str:
    """Return the query `parameter` with its value masked, or masked entirely if it has no name."""
    if not parameter or _PUBLIC_PARAMETER_PATTERN.fullmatch(parameter):
        return parameter
    name_match = _NAMED_PARAMETER_PATTERN.match(parameter)
    return f"{name_match[1]}={_MASK}" if name_match else _MASK
