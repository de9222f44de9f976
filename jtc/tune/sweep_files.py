"""The files through which a sweep's program gets its parameters, as from W&B's agent, and logs its metric."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

JSON_FILE = "${args_json_file}"


@contextlib.contextmanager
def prepared(job: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], int | None]]:
    """The job with those files named, and a pipe that has what `wandb.log` is given."""
    if job["config"] is None:
        yield job, None
        return
    import yaml  # It would slow the start of every other run.

    with tempfile.TemporaryDirectory() as folder:
        as_yaml, as_json, pipe = (Path(folder, name) for name in ("config.yaml", "config.json", "logged"))
        as_yaml.write_text(yaml.safe_dump({name: {"value": value} for name, value in job["config"].items()}))
        as_json.write_text(json.dumps(job["config"]))
        os.mkfifo(pipe)
        paths = [str(Path(__file__).with_name("hook")), *filter(None, [job["environment"].get("PYTHONPATH")])]
        added = {"WANDB_SWEEP_PARAM_PATH": str(as_yaml), "PYTHONPATH": os.pathsep.join(paths)}
        added |= {"JTC_LOGGED": str(pipe), "JTC_METRIC": job["names"][0]}
        arguments = [str(as_json) if argument == JSON_FILE else argument for argument in job["arguments"]]
        # Open for writing too, so that it does not end with each writer.
        yield (
            {**job, "arguments": arguments, "environment": job["environment"] | added},
            os.open(pipe, os.O_RDWR),
        )
