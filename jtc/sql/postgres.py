"""Connects to PostgreSQL by URL. No part of the URL that may be a password gets into a name or a message."""

import os
import re
from typing import Any

from jtc.errors import InputError, needing

_URL = re.compile(r"\s*([\w+:]{2,})://(.*)", re.DOTALL)
_KEYWORDS = re.compile(r"(^|\s)(host|hostaddr|dbname|user|password|service)\s*=")
_SECONDS_TO_CONNECT = 20


def is_address(source: Any) -> bool:
    """Whether this is a URL or libpq's "host=... dbname=...", and so must not be shown."""
    if not isinstance(source, str):
        return False
    # A folder of partitions may be called user=7.
    return bool(_URL.match(source) or (_KEYWORDS.search(source) and not os.path.exists(source)))  # noqa: PTH110


def not_address(path: Any) -> Any:
    """The path, unless it is an address, which a message about a missing file would show."""
    if is_address(path):
        raise InputError("A database's URL stands where a file is needed. It can only be the source.")
    return path


def connect(address: str) -> Any:
    """A read-only connection."""
    if url := _URL.match(address):
        scheme, rest = url[1].lower().partition("+")[0], url[2]  # SQLAlchemy adds the driver after a +.
        if scheme not in ("postgres", "postgresql"):
            raise InputError("A URL must start with postgresql://. For another database, give a connection.")
        # libpq would take the rest of such a password for the host or the database, and show it.
        if re.search("[@/].*@", re.sub(r"[?&]\w+=[^&]*", "", rest), re.DOTALL) or re.match(
            r"[^@/]*:[^@/]*\?.*@", rest
        ):
            raise InputError("In a URL's user name and password, write @ as %40, / as %2F and ? as %3F.")
        address = f"postgresql://{rest}"
    with needing("postgres", "PostgreSQL"):
        import psycopg

    settings: Any = {}
    try:
        settings = {"connect_timeout": _SECONDS_TO_CONNECT} | psycopg.conninfo.conninfo_to_dict(address)
        if not re.fullmatch(r"[\d,]*", settings.get("port", "")):  # As when the @ and the host are missing.
            raise ValueError
        connection = psycopg.connect(**settings)
        connection.read_only = True
        return connection
    except psycopg.OperationalError as error:
        cause = str(error).strip().splitlines()[0]
        for secret in filter(None, map(settings.get, ("password", "sslpassword"))):
            cause = cause.replace(secret, "***")
    except (psycopg.Error, ValueError):
        cause = "the address is not of the form postgresql://user:password@host:port/database."
    # Raised out here, so that no traceback shows the driver's own message.
    raise InputError(f"Cannot connect to PostgreSQL: {cause}")
