"""Run the command in processes of its own."""

import os
import socket
import subprocess
import sys


def start(*arguments, program=("-m", "guided_sr"), devices=1, **environment):
    environment |= {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    environment |= {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}  # As in conftest.py.
    return subprocess.Popen(
        [sys.executable, *program, *map(str, arguments)],
        env=os.environ | environment,
        text=True,
        process_group=0,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def in_two_processes(*arguments, **options):
    """Start two that find each other on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"
    return [start(*arguments, *flags, f"--process-id={index}", **options) for index in range(2)]


def finish(process, status=0):
    output = process.communicate()[0]
    assert process.returncode == status, output
    return output
