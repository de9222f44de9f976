"""A PostgreSQL server in a temporary folder, which listens only on a socket there."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "open-sesame-4711"


def programs():
    """The folder of the server's programs, or None. Debian keeps it off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextlib.contextmanager
def server():
    """Gives the URL, with the password in it."""
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL, timeout=120)

        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        run("initdb", "-U", "jtc", "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "-EUTF8", "-N")
        options = f"-c listen_addresses='' -k {folder} -p 5432 -c fsync=off -c autovacuum=off -c timezone=UTC"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql://jtc:{PASSWORD}@/postgres?host={folder}&port=5432"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
