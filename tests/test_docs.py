"""That the docs cover what the product can say and be told, and name nothing that is gone."""

import re
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import BaseModel

from gaitwatch.cli.main import app
from gaitwatch.events import Fault, Reason
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.system.settings import Secret
from gaitwatch_lab.cli.main import app as lab_app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PACKAGE = ROOT / "edge/gaitwatch"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md"), ROOT / "models/README.md"])
MANUAL = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
TROUBLESHOOTING = (DOCS / "troubleshooting.md").read_text()
PROGRAMS = {"gaitwatch": app, "gaitwatch-lab": lab_app}
FENCED = re.compile(r"```.*?```", re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def remedied_under(heading):
    """The first words of the rows of a troubleshooting table that say what to do."""
    section = TROUBLESHOOTING.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    body = section.split("|---|\n")[1]
    return set(re.findall(r"^\| `(\w+)[^|]*\|[^|]+\| \S[^|]*\|$", body, re.MULTILINE))


def settings_of(kind, prefix=""):
    """Such as `mqtt.broker`, and `cameras.source` for the key of a named table."""
    if BaseModel not in getattr(kind, "__mro__", ()):
        for inner in get_args(kind):
            yield from settings_of(inner, prefix)
    elif kind is not Secret:
        for name, field in kind.model_fields.items():
            yield prefix + name
            yield from settings_of(field.annotation, f"{name}.")


def commands_of(command, words=()):
    if not hasattr(command, "commands"):
        yield " ".join(words), command
        return
    for name, inner in command.commands.items():
        yield from commands_of(inner, (*words, name))


def commands_in(program):
    return dict(commands_of(typer.main.get_command(PROGRAMS[program])))


def options_of(command):
    return {option for each in command.params for option in (*each.opts, *each.secondary_opts)}


def test_each_reason_has_a_remedy():
    assert remedied_under("Reasons for an unusable pass") == set(get_args(Reason))


def test_each_problem_has_a_remedy():
    """The daemon has no list of subjects, so they are read from where it reports them."""
    source = "\n".join(path.read_text() for path in (PACKAGE / "service").rglob("*.py"))
    subjects = re.findall(r'(?:health\.set\(|\._report\(|\.subject = f)\s*"(\w+)', source)
    assert remedied_under("Problems in the status") == set(subjects)


@pytest.mark.parametrize("fault", get_args(Fault))
def test_each_fault_of_a_camera_has_a_remedy(fault):
    assert f"`{fault}`" in TROUBLESHOOTING


def test_each_setting_is_documented():
    own_pages = {"cameras": "cameras.md", "alerts": "alerts.md", "fusion": "fusion.md"}
    for setting in settings_of(ServiceSettings):
        table, _, key = setting.rpartition(".")
        if table in own_pages:
            assert re.search(rf"`{key}[`.]", (DOCS / own_pages[table]).read_text()), setting
        else:
            assert re.search(rf"`{re.escape(setting)}[`.]", MANUAL), setting


def test_each_command_and_option_is_documented():
    for name, command in commands_in("gaitwatch").items():
        assert re.search(rf"(gaitwatch |`){name}\b", MANUAL), name
        for option in options_of(command) - {"--save"}:  # the default, against --dry-run
            if option.startswith("--"):
                assert re.search(rf"{option}\b", MANUAL), f"{name} {option}"


def test_each_command_of_the_lab_is_documented():
    for name in commands_in("gaitwatch-lab"):
        assert f"gaitwatch-lab {name.split()[0]}" in MANUAL


@each_page
def test_examples_use_real_commands_and_options(page):
    examples = "\n".join(FENCED.findall(page.read_text()))
    typed = re.findall(r"^ *(?:\$ )?(?:sudo )?(gaitwatch(?:-lab)?) (.*)", examples, re.MULTILINE)
    for program, line in typed:
        commands = commands_in(program)
        names = [name for name in commands if f"{line} ".startswith(f"{name} ")]
        assert names, line
        assert set(re.findall(r"--[\w-]+", line)) <= options_of(commands[names[0]]), line


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_of(target), link


@each_page
def test_source_files_that_are_named_exist(page):
    folders = [ROOT / name for name in ("edge", "tools", "tests", "systemd")]
    files = [path.as_posix() for folder in folders for path in folder.rglob("*.*")]
    for name in re.findall(r"`([\w/]+\.(?:py|sh))`", prose_of(page)):
        assert any(file.endswith(f"/{name}") for file in files), name


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    for page in DOCS.glob("*.md"):
        assert f"(docs/{page.name})" in readme
