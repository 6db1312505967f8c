import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INSTALL = HERE.parents[1] / "systemd" / "install.sh"
# Not compiling halves the time of an install.
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "PIP_COMPILE": "0",
}


class Machine:
    def __init__(self, holder):
        self._pid = Path(f"/proc/{holder}/task/{holder}/children").read_text().strip()

    def __call__(self, script, status=0):
        """Runs as root, with the strictest umask that sudo may pass on. Gives the output."""
        command = [
            "nsenter",
            "--target",
            self._pid,
            "--mount",
            "--pid",
            "--net",
            "bash",
            "-ec",
            f"umask 077\n{script}",
        ]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        done = subprocess.run(command, env=ENVIRONMENT, text=True, timeout=600, **pipes)
        assert done.returncode == status, done.stdout
        return done.stdout.strip()


@pytest.fixture
def machine(tmp_path):
    """Real users, paths and permissions for one test, with no network and a fake systemd."""
    if os.geteuid() != 0:
        pytest.skip("the installer's tests need root, to make their namespaces")
    (scratch := tmp_path / "changes").mkdir()
    command = ["unshare", "--mount", "--pid", "--net", "--fork", "--kill-child", "--mount-proc"]
    command += ["bash", HERE / "sandbox.sh", scratch]
    with subprocess.Popen(
        command, env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield Machine(holder.pid)


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A folder for an offline install on this machine."""
    folder = tmp_path_factory.mktemp("prepared")
    asking = ["/usr/bin/python3", "-c", "import sys; print(*sys.version_info[:2], sep='.', end='')"]
    options = ["--arch", os.uname().machine, "--python", subprocess.check_output(asking, text=True)]
    subprocess.run([INSTALL, "prepare", folder, *options], check=True)
    return folder
