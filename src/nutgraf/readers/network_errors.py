"""Plain descriptions of network errors, without the error numbers and source locations of their messages."""

import errno
import re
import socket
import ssl

import httpx

_CHECK_CONNECTION = "check the URL and the connection"
_TRY_AGAIN = "try again later"
_CHECK_URL = "check the URL"
_DISCONNECTED = ("the server closed the connection", _TRY_AGAIN)
_UNTRUSTED = ("the server's certificate is not from a trusted authority", _CHECK_URL)
_WRONG_HOST = ("the server's certificate is for another host", _CHECK_URL)
# The keys are OpenSSL's X509_V_ERR codes.
_DESCRIPTIONS_BY_VERIFY_CODE = {
    9: ("the server's certificate is not valid yet", "check the system clock"),
    10: ("the server's certificate has expired", _TRY_AGAIN),
    **dict.fromkeys((2, 18, 19, 20, 21), _UNTRUSTED),
    **dict.fromkeys((62, 64), _WRONG_HOST),
}
_UNREACHABLE_ERRNOS = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN, errno.EHOSTDOWN)
_HTTP_STATUS = re.compile(r"[1-5]\d\d\b")


def describe_network_error(error: BaseException) -> tuple[str, str]:
    """Return the cause of `error`, which httpx or a socket raised, and advice for the user."""
    cause: BaseException | None = error
    while cause:  # httpx wraps httpcore's exception, which wraps the socket's.
        if description := _describe_exception(cause):
            return description
        cause = cause.__cause__ or cause.__context__
    return "the connection failed", _CHECK_CONNECTION


def _describe_exception(error: BaseException) -> tuple[str, str] | None:
    """Return the cause and the advice for `error` alone, or None if its type does not tell them."""
    match error:
        case ssl.SSLCertVerificationError():
            invalid = ("the server's certificate is invalid", _CHECK_URL)
            return _DESCRIPTIONS_BY_VERIFY_CODE.get(error.verify_code, invalid)
        case ssl.SSLError():
            return "no secure connection could be established", "check that the server supports https"
        case socket.gaierror():
            return "the host name was not found", _CHECK_CONNECTION
        case ConnectionRefusedError():
            return "the connection was refused", "check the URL, or try again later"
        case ConnectionError():
            return _DISCONNECTED
        case OSError() if error.errno in _UNREACHABLE_ERRNOS:
            return "the host is unreachable", _CHECK_CONNECTION
        case httpx.DecodingError():
            return "the compressed response is corrupt", _TRY_AGAIN
        case httpx.ProxyError():
            status = _HTTP_STATUS.match(str(error))
            return f"the proxy {f'answered {status[0]}' if status else 'refused the request'}", _CHECK_URL
    return None
