import json
import shutil
import subprocess

from servers import fake_camera, program
from support import error_of, gaitwatch, passes_in, wait_for


def people(messages):
    return [json.loads(payload)["person"] for _, payload in messages]


def test_a_real_walk_that_was_not_enrolled_is_named_over_mqtt(data, model, broker, tmp_path):
    rows = [f"{data}/kth/person{n:02}-outdoor-walk.mp4,p{n},0,10.5" for n in (1, 6, 10)]
    (tmp_path / "list.csv").write_text("\n".join(["file,person,start_s,end_s", *rows]))
    gaitwatch("enrol", "--gallery", tmp_path / "g", "--from", tmp_path / "list.csv")
    heard = broker.start().subscribe()
    clip = data / "kth" / "person06-indoor-walk.mp4"
    gaitwatch("run", "--gallery", tmp_path / "g", "--source", clip, "--broker", broker.address)
    wait_for(lambda: len(heard("availability")) == 2, "the end")
    assert len(heard("pass")) == 4
    assert set(people(heard("pass") + heard("cycle"))) - {None} == {"p6"}


def test_topics_follow_the_config_and_no_sighting_is_retained(gallery, clips, broker, tmp_path):
    (tmp_path / "gaitwatch.toml").write_text(
        f"gallery = '{gallery}'\n[cameras.porch]\nsource = '{clips}/ana3.mp4'\n"
        f"[mqtt]\nbroker = '{broker.address}'\nbox = 'home'\n"
    )
    heard = broker.start().subscribe()
    assert gaitwatch("run", "--config", tmp_path / "gaitwatch.toml").stdout == ""
    wait_for(lambda: len(heard("availability")) == 2, "the end")
    assert [payload for _, payload in heard("availability")] == ["online", "offline"]
    assert [topic for topic, _ in heard("pass")] == ["gaitwatch/home/porch/pass"]
    assert people(heard("pass")) == ["Ana"]
    assert len(heard("cycle")) == json.loads(heard("pass")[0][1])["cycles"]
    late = broker.subscribe()
    wait_for(lambda: late("availability"), "the retained state")
    assert late("pass") == late("cycle") == []


def test_with_no_broker_events_go_to_stdout(gallery, clips):
    said = gaitwatch("run", "--gallery", gallery, "--source", clips / "ana3.mp4").stdout
    assert [event["person"] for event in passes_in(said)] == ["Ana"]


def test_tls_with_a_password_and_a_client_certificate(clips, broker, tmp_path):
    key, certificate, passwords = (tmp_path / name for name in ("key.pem", "cert.pem", "passwords"))
    names = ["-subj", "/CN=box", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run([*request, *names], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "box", "p@ss #1%"], check=True)
    checked = f"cafile {certificate}\nrequire_certificate true"
    broker.start(f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}\n{checked}")
    run = ["run", "--source", clips / "ana3.mp4", "--broker", f"mqtts://{broker.address}"]
    run += ["--set", "mqtt.username=box", "--set", f"mqtt.password.file={tmp_path / 'secret'}"]
    trust = ["--set", f"mqtt.ca_file={certificate}"]
    (tmp_path / "secret").write_text("wrong p@ss")
    assert "its certificate is not trusted" in error_of(*run)
    assert "certificate" in error_of(*run, *trust)
    trust += ["--set", f"mqtt.cert_file={certificate}", "--set", f"mqtt.key_file={key}"]
    refusal = error_of(*run, *trust)
    assert "Not authorized" in refusal
    assert "p@ss" not in refusal
    (tmp_path / "secret").write_text("p@ss #1%\r\n")
    heard = broker.subscribe(
        "--cafile", certificate, "--cert", certificate, "--key", key, "-u", "box", "-P", "p@ss #1%"
    )
    assert "p@ss" not in gaitwatch(*run, *trust).stderr
    wait_for(lambda: heard("pass"), "a pass")


def test_a_missing_broker_clip_or_gallery_is_one_line(clips, broker, tmp_path):
    assert "cannot connect" in error_of(
        "run", "--source", clips / "ana3.mp4", "--broker", broker.address
    )
    assert "no such file" in error_of("run", "--source", tmp_path / "none.mp4")
    assert "no such folder" in error_of("run", "--source", "usb:0", "--gallery", tmp_path / "typo")


def test_an_unplugged_camera_is_reopened_and_a_removed_person_is_forgotten(gallery, clips, box):
    box.start(
        "gallery = 'gallery'\n[cameras.a]\nsource = 'usb:0'",
        env=fake_camera(clips / "ana3.mp4", "unplug"),
    )

    def seen():
        return [(event["gallery_version"], event["outcome"]) for event in box.events("pass")]

    wait_for(lambda: (2, "match") in seen(), "a match")
    assert "another gaitwatch" in error_of("run", "--config", box.config)
    gaitwatch("gallery", "remove", "--config", box.config, "Ana")
    wait_for(lambda: (3, "unknown") in seen(), "a stranger")
    shutil.rmtree(gallery)
    gallery.mkdir()
    wait_for(
        lambda: "gallery_unavailable" in box.process.out.read_text(), "the damage to be noticed"
    )
    assert "problem with gallery" in gaitwatch("status", "--config", box.config, status=1).stdout
    box.stop()
    assert "no gaitwatch is running" in error_of("status", "--config", box.config)
    assert "unplugged" in box.log
    assert "Ana" not in box.log


def test_with_no_broker_and_no_sync_nothing_goes_out(gallery, clips, box, broker, tmp_path):
    def calls(more):
        tracing = [
            program("strace"),
            "-D",
            "-f",
            "--seccomp-bpf",
            "-e",
            "connect,sendto,sendmsg,sendmmsg",
        ]
        box.start(
            f"gallery = 'gallery'\n{more}\n[cameras.a]\nsource = 'loop:{clips}/ana3.mp4'",
            under=[*tracing, "-o", tmp_path / "calls"],
        )
        box.until(lambda status: more or status.cameras["a"].passes, "a pass")
        box.until(lambda status: not more or "broker" in status.problems, "a try at the broker")
        box.stop()
        return (tmp_path / "calls").read_text()

    assert "AF_INET" not in calls("")
    assert "AF_INET" in calls(f"mqtt.broker = '{broker.address}'")


def test_a_box_that_starts_in_1970_says_so_and_expires_no_one(gallery, clips, box, tmp_path):
    gaitwatch("gallery", "set", "--gallery", gallery, "Ana", "--expires", "2999-01-01")
    (tmp_path / "sitecustomize.py").write_text("import time\ntime.time = time.monotonic")
    box.start(
        f"gallery = 'gallery'\ntimezone = 'UTC'\n[cameras.a]\nsource = 'loop:{clips}/ana3.mp4'\n"
        "[alerts.ana]\nwhen = 'match'\nhours = '23:58-23:59'",
        env={"PYTHONPATH": str(tmp_path)},
    )
    (alert, *_) = wait_for(lambda: box.events("alert"), "an alert")
    assert (alert["person"], alert["clock_set"], alert["time"][:3]) == ("Ana", False, "197")
    assert not box.status.clock_set
    assert "clock" in box.status.problems
