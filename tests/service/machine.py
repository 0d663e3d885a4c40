"""What the tests need of the machine."""

import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.needs import require
from tests.service.running import wait_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and the fork server")


@contextmanager
def redis_server(folder, *settings):
    """The URL of a Redis of our own, and its process."""
    require(shutil.which("redis-server"), "redis-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = Path(folder) / "redis.log"
    log.touch()
    flags = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", str(log)]
    with subprocess.Popen(["redis-server", *flags, *settings], cwd=folder) as process:
        try:
            wait_for(lambda: "Ready" in log.read_text() or process.poll() is not None, "Redis")
            assert process.poll() is None, log.read_text()
            yield f"redis://127.0.0.1:{port}/0", process
        finally:
            process.kill()


@contextmanager
def slow_link(url, bytes_a_second):
    """The URL of a relay to our Redis, which passes on what is sent to it at this rate."""

    def relay(source, sink, rate):
        with suppress(OSError), source:
            while data := source.recv(2**16):
                sink.sendall(data)
                time.sleep(len(data) / rate)
            sink.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", urlsplit(url).port))
                for ends in [(near, far, bytes_a_second), (far, near, float("inf"))]:
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}/0"
