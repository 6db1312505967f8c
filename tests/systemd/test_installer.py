import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from gaitwatch.synthetic import Scene, Walker, crossing
from support import SMALL, wait_for

INSTALL = Path(__file__).parents[2] / "systemd" / "install.sh"
INSTALLED = "/opt/gaitwatch/current/systemd/install.sh"
CONFIG, UNIT = "/etc/gaitwatch/gaitwatch.toml", "/etc/systemd/system/gaitwatch.service"
GPU_DROP_IN = f"{UNIT}.d/gpu.conf"
AS_BOOKWORM_PI = """
touch /etc/rpi-issue
cd /usr/lib/python3/dist-packages
python3 -c 'import numpy' || echo '__version__ = "1.24.2"' >numpy.py
"""


def rewrite(wheel, target, change):
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))


def broken(prepared, folder, module, code):
    """A later release, with another unit, and with `code` at the end of one module."""
    ending = f"\n{code}\n".encode()
    shutil.copytree(prepared, folder, ignore=shutil.ignore_patterns("*.whl"))
    for wheel in (prepared / "wheels").iterdir():
        if wheel.name.startswith("gaitwatch-"):
            rewrite(
                wheel,
                folder / "wheels" / wheel.name,
                lambda name, text: (name, text + ending * (name == module)),
            )
        else:
            (folder / "wheels" / wheel.name).symlink_to(wheel)
    with (folder / "gaitwatch.service").open("a") as unit:
        unit.write("# a later unit\n")
    return folder


def gpu_wheel(prepared, folder):
    """The CPU's, under the name of NVIDIA's."""

    def rename(name, content):
        if ".dist-info/" in name:
            content = content.replace(b"Name: onnxruntime", b"Name: onnxruntime-gpu")
            content = content.replace(b"\nonnxruntime-", b"\nonnxruntime_gpu-")
        return name.replace("onnxruntime-", "onnxruntime_gpu-"), content

    wheel = next((prepared / "wheels").glob("onnxruntime-*"))
    rewrite(wheel, target := folder / rename(wheel.name, b"")[0], rename)
    return target


def status(machine):
    return json.loads(machine("gaitwatch status --json || [ $? = 1 ]"))


def releases(machine):
    """The current one and the previous one, which must be all that there are."""
    kept = machine("realpath -qe /opt/gaitwatch/{current,previous} || true").split()
    assert sorted(kept) == sorted(machine("ls -d /opt/gaitwatch/releases/*").split())
    return kept


@pytest.fixture
def camera(machine, tmp_path):
    Scene([crossing(Walker.random(1))], SMALL, fps=15).write(tmp_path / "walk.mp4")
    machine(f"install -m 644 {tmp_path}/walk.mp4 /srv")
    return "loop:/srv/walk.mp4"


def test_a_box_from_install_to_purge(machine, prepared, camera, tmp_path):
    machine(AS_BOOKWORM_PI)
    # There is no broker, so that every release has a problem which is not its own fault.
    broker = "--broker localhost --no-broker-check"
    said = machine(f"{prepared}/install.sh --source {camera} {broker} --wait 8")
    assert "python3-picamera2" in said
    assert machine(f"stat -c '%a %U:%G' {CONFIG}") == "640 root:gaitwatch"
    assert "video" in machine("id -Gn gaitwatch").split()
    assert (
        machine(
            "/opt/gaitwatch/current/venv/bin/python -c 'import numpy; print(numpy.__version__)'"
        )[:2]
        == "1."
    )
    assert "packages = true" in machine("cat /opt/gaitwatch/current/venv/pyvenv.cfg")
    assert "sudo" in machine("setpriv --reuid nobody gaitwatch status", status=2)
    problems = status(machine)["problems"]
    assert problems.keys() == {"broker", "gallery"}
    assert "the gallery is empty; enrol someone" in problems["gallery"]
    machine(f"gaitwatch enrol --person Ana /srv/walk.mp4; echo '# mine' >>{CONFIG}")
    assert not machine("find /var/lib/gaitwatch ! -user gaitwatch")
    (first,) = releases(machine)

    wheel = gpu_wheel(prepared, tmp_path)
    machine(f"{prepared}/install.sh --source usb:0 --gpu-wheel {wheel} --wait 12")
    second, previous = releases(machine)
    assert previous == first != second
    assert machine(f"tail -n 1 {CONFIG}") == "# mine"
    assert machine(f"cd {second}/venv/lib/*/site-packages; ls -d onnxruntime*-info").startswith(
        "onnxruntime_gpu-"
    )
    assert "MemoryMax" in machine(f"cat {GPU_DROP_IN}")
    assert status(machine)["people"] == 1

    blind = broken(
        prepared, tmp_path / "blind", "gaitwatch/capture/camera.py", "Camera.frames = None"
    )
    said = machine(f"{blind}/install.sh --wait 2", status=1)
    assert "new problem: frames from camera" in said
    assert "went back" in said
    assert releases(machine) == [second, first]
    machine(f"cmp {UNIT} {prepared}/gaitwatch.service; test -e {GPU_DROP_IN}")
    assert status(machine)["people"] == 1

    machine(f"{INSTALLED} rollback; test ! -e {GPU_DROP_IN}")
    assert releases(machine) == [first, second]
    assert status(machine)["people"] == 1

    places = "/etc /opt /srv /usr/local/bin /var/lib /var/cache"
    leftovers = f"find {places} -maxdepth 4 -name 'gaitwatch*' ! -name '*.d'"
    machine(f"{INSTALLED} uninstall; test -e /var/lib/gaitwatch/gallery/manifest.json")
    assert sorted(machine(leftovers).split()) == ["/etc/gaitwatch", CONFIG, "/var/lib/gaitwatch"]
    machine("pgrep -u gaitwatch --runstates RSD", status=1)
    machine(f"{prepared}/install.sh uninstall --purge; test ! -e {UNIT}.d")
    assert not machine(leftovers)
    machine("id gaitwatch", status=1)


def test_a_host_provisions_a_box(machine, prepared, camera):
    machine(f"{prepared}/install.sh --host; test ! -e {UNIT}")
    machine(
        "gaitwatch gallery publish --out /srv/gaitwatch; gaitwatch enrol --person Ana /srv/walk.mp4"
    )
    machine(
        f"gaitwatch gallery provision porch --url /srv/gaitwatch --source {camera} --out /srv/porch"
    )
    assert not machine("find /var/lib/gaitwatch-host ! -user gaitwatch")
    machine("systemctl restart gaitwatch-serve.service")
    assert "for a camera box" in machine(f"{prepared}/install.sh --settings /srv/porch", status=1)
    host_config = machine(f"cat {CONFIG}")
    machine(f"{INSTALLED} uninstall")
    machine("systemctl is-active gaitwatch-serve.service", status=1)

    machine(f"{prepared}/install.sh --settings /srv/porch --wait 8")
    assert machine("stat -c '%a %U:%G' /etc/gaitwatch/box.key") == "640 root:gaitwatch"
    assert machine("cat /etc/gaitwatch/backup-*/gaitwatch.toml") == host_config
    assert status(machine)["people"] == 1
    assert "uninstall" in machine(f"{prepared}/install.sh --host", status=1)

    before = releases(machine)
    machine(
        "cp -r /srv/porch /srv/wrong; "
        "echo wrong | tee /srv/wrong/box.key >>/srv/wrong/gaitwatch.toml"
    )
    assert "not valid TOML" in machine(f"{prepared}/install.sh --settings /srv/wrong", status=1)
    machine(
        f"cmp /srv/porch/gaitwatch.toml {CONFIG}; cmp /srv/porch/box.key /etc/gaitwatch/box.key"
    )
    assert releases(machine) == before
    assert status(machine)["box"] == "porch"

    machine(f"echo '[alerts.mine]\nwhen = \"anyone\"' >>{CONFIG}; cp {CONFIG} /srv/mine.toml")
    on_host = "--gallery /var/lib/gaitwatch-host/gallery"
    machine(f"gaitwatch gallery provision porch --replace --out /srv/keys {on_host}")
    machine(f"gaitwatch gallery remove Ana {on_host}")
    machine(f"{prepared}/install.sh --settings /srv/keys --wait 4")
    machine(f"cmp /srv/mine.toml {CONFIG}; cmp /srv/keys/box.key /etc/gaitwatch/box.key")
    wait_for(lambda: status(machine)["people"] == 0, "a sync with the new key")
    assert status(machine)["gallery_available"]


def test_new_keys_go_only_where_they_will_be_used(machine):
    machine("mkdir /srv/keys; echo key >/srv/keys/box.key; touch /srv/keys/unfinished")
    assert "did not finish" in machine(f"{INSTALL} --settings /srv/keys", status=1)
    machine("rm /srv/keys/unfinished")
    assert "no config file" in machine(f"{INSTALL} --settings /srv/keys", status=1)
    machine(f"install -D {INSTALL.parent}/gaitwatch.toml {CONFIG}")
    assert "does not use /etc/gaitwatch/box.key" in machine(
        f"{INSTALL} --settings /srv/keys", status=1
    )

    # The step alone, since a whole install takes long.
    folder = INSTALL.parent / "installer"
    parts = f"source {folder}/common.sh; source {folder}/settings.sh"
    show = "cd /etc/gaitwatch; cat gaitwatch.toml ca.pem"
    step = f"{parts}; settings=/srv/keys; check_new_keys; place_settings; {show}"
    machine(
        f"groupadd gaitwatch; rm {CONFIG}; "
        "cd /srv/keys; echo '\"box.key\"' >blank-box.toml; echo first >ca.pem"
    )
    assert machine(step).split() == ['"box.key"', "first"]
    machine("cd /srv/keys; echo second | tee blank-box.toml ca.pem box.key")
    assert machine(f"{step} box.key").split()[-3:] == ['"box.key"', "first", "second"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--purge", "install does not take --purge"),
        ("uninstall --pruge", "uninstall does not take --pruge"),
        ("--source", "needs a value"),
        ("--source --host", "needs a value"),
        ("--wait soon", "number of seconds"),
        ("--broker localhost", "cannot connect"),
        ("--username ana", "go with --broker"),
        ("--broker localhost --username ana --password-file /srv", "cannot read the password"),
        ("--settings /srv", "no gaitwatch.toml"),
        ("--gpu-wheel /etc/passwd", "onnxruntime_gpu"),
        ("rollback", "no previous release"),
        ("prepare", "say where"),
        ("prepare /etc", "new or empty"),
        ("prepare /srv/box --arch armv7l", "aarch64 or x86_64"),
        ("prepare /srv/box --python 3.9", "3.10 or later"),
    ],
)
def test_a_mistake_is_named_before_anything_changes(machine, words, cause):
    assert cause in machine(f"{INSTALL} {words}", status=1)
    machine("test ! -e /opt/gaitwatch; test ! -e /etc/gaitwatch")


def test_two_installers_do_not_run_at_once(machine):
    assert "another" in machine(f"flock /run/gaitwatch-install.lock {INSTALL}", status=1)


def test_the_scripts_pass_shellcheck():
    root = INSTALL.parents[1]
    scripts = [
        INSTALL,
        root / "systemd/wrapper.sh",
        root / "systemd/container/make-addon.sh",
        root / "tools/arm_smoke.sh",
        root / "tests/systemd/sandbox.sh",
    ]
    subprocess.run(["shellcheck", "--external-sources", "--check-sourced", *scripts], check=True)
