"""./run, in a copy of its inputs, with stubs for uv and for the system's own programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FAKE_UV = """
echo "$*" >>"$CHECKOUT/uv.log"
env | grep -E '^(UV_|SSL_)' >"$CHECKOUT/uv.env"
case "$*" in
  *--dry-run*) echo 'Retrying' >&2; exit 1 ;;
  *' venv '*)
    mkdir -p "$CHECKOUT/.venv/bin" && cd "$CHECKOUT/.venv/bin"
    echo 'echo 3.14' >python
    echo 'echo "sidewalk $*"' >sidewalk
    chmod +x python sidewalk ;;
esac
"""


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def set_platform(checkout, system, machine, version):
    write_program(checkout / "bin/uname", f'[ "$1" = -s ] && echo {system} || echo {machine}')
    write_program(checkout / "bin/getconf", f"echo glibc {version}" if version else "exit 1")
    write_program(checkout / "bin/sw_vers", f"echo {version}")


@pytest.fixture
def checkout(tmp_path):
    directory = tmp_path / "a checkout"
    write_program(directory / "bin/uv", FAKE_UV)
    write_program(directory / "bin/python3", "exit 1")
    set_platform(directory, "Linux", "x86_64", "2.36")
    for name in ("run", ".python-version", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, directory)
    return directory


def run_script(checkout, *arguments, **variables):
    path = f"{checkout / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "CHECKOUT": str(checkout), **variables}
    command = [checkout / "run", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("system", "machine", "version", "expected"),
    [
        ("Darwin", "x86_64", "15.1", "an Intel Mac"),
        ("Darwin", "arm64", "13.6.1", "macOS 13.6.1"),
        ("Darwin", "arm64", "14.7", "macOS 14.7"),
        ("Linux", "aarch64", "2.31", "aarch64 with glibc 2.31"),
        ("Linux", "x86_64", "2.9", "x86_64 with glibc 2.9"),
        ("Linux", "x86_64", None, "Linux without glibc"),
        ("FreeBSD", "amd64", None, "FreeBSD amd64"),
    ],
)
def test_an_unsupported_system_is_named_before_any_download(
    checkout, system, machine, version, expected
):
    set_platform(checkout, system, machine, version)
    result = run_script(checkout, "serve")
    assert result.returncode == 1
    assert expected in result.stderr
    assert not (checkout / "uv.log").exists()


@pytest.mark.parametrize(
    "platform",
    [("Linux", "x86_64", "2.28"), ("Linux", "aarch64", "2.35"), ("Darwin", "arm64", "26.0.1")],
)
def test_a_supported_system_reaches_the_command(checkout, platform):
    set_platform(checkout, *platform)
    assert run_script(checkout, "analyze", "a b").stdout == "sidewalk analyze a b\n"


def test_an_environment_of_another_python_is_replaced(checkout):
    write_program(checkout / ".venv/bin/python", "echo 3.11")
    run_script(checkout, "serve")
    assert "venv --clear --seed --no-project --python 3.14" in (checkout / "uv.log").read_text()


def test_a_second_run_installs_nothing_until_the_lock_changes(checkout):
    log = checkout / "uv.log"
    run_script(checkout, "serve")
    log.unlink()
    run_script(checkout, "serve")
    assert not log.exists()
    with (checkout / "requirements.txt").open("a") as lock:
        lock.write("six==1.17.0\n")
    run_script(checkout, "serve")
    assert "--editable ." in log.read_text()


def test_an_unreachable_torch_index_prints_no_retries(checkout):
    messages = run_script(checkout, "serve").stderr
    assert "The CPU build of torch cannot be reached" in messages
    assert "Retrying" not in messages


def test_an_installed_extra_survives_a_new_lock(checkout):
    run_script(checkout, "install", "gpu")
    (checkout / "uv.log").unlink()
    (checkout / "requirements.txt").write_text("torch==9.0.0\n")
    run_script(checkout, "serve")
    calls = (checkout / "uv.log").read_text()
    assert "--editable .[gpu]" in calls
    assert "+cpu" not in calls


def test_pips_settings_reach_uv_unless_uv_has_its_own(checkout):
    settings = "global.index-url='http://127.0.0.1/a'\nglobal.cert='/ca.pem'"
    write_program(checkout / "bin/python3", f'echo "{settings}"')
    run_script(checkout, "serve", PIP_FIND_LINKS="/a /b", SSL_CERT_FILE="/own.pem")
    assert set((checkout / "uv.env").read_text().splitlines()) == {
        "UV_INDEX_URL=http://127.0.0.1/a",
        "UV_FIND_LINKS=/a,/b",
        "SSL_CERT_FILE=/own.pem",
        "UV_SYSTEM_CERTS=1",
    }
