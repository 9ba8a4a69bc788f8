"""Install digitlab in .venv, then run it.

python run.py               open the page
python run.py test          run the tests, except the long ones
python run.py train best    any other arguments go to the digitlab command
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
IS_WINDOWS = os.name == "nt"
PYTHON_IN_VENV = "Scripts/python.exe" if IS_WINDOWS else "bin/python"
VENV, UV_VENV = ROOT / ".venv", ROOT / ".uv"
PYTHON, UV_PYTHON = VENV / PYTHON_IN_VENV, UV_VENV / PYTHON_IN_VENV
UV_REQUIREMENT = "uv>=0.14.1"
MIN_PYTHON_VERSION = (3, 14)
QUICK_TEST_OPTIONS = ("--numprocesses", "auto", "--maxprocesses", "8", "--dist", "loadfile", "-m", "not long")


def install_project(target: str) -> None:
    """Install `target` in VENV, unless it is there and neither the requirements nor ROOT have changed."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", ".python-version"))
    fingerprint = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "installed.txt"
    installed = stamp.read_text() if PYTHON.exists() and stamp.exists() else ""
    if installed.startswith(f"{fingerprint} {target}"):  # ".[test]" includes ".".
        return
    print("Installing digitlab in .venv. This needs the internet, once.", file=sys.stderr)
    install_uv()
    if not installed.startswith(fingerprint):
        create_venv()
    options = "--quiet", "--python", PYTHON, "--only-binary", ":all:", "--compile-bytecode"
    if not run_tool("uv", "pip", "install", *options, "--editable", target):
        sys.exit("The dependencies could not be installed. uv's error is above.")
    stamp.write_text(f"{fingerprint} {target}")


def install_uv() -> None:
    """Install uv in a virtual environment of its own, because uv replaces VENV."""
    if not UV_PYTHON.exists():
        venv.create(UV_VENV, clear=True, symlinks=not IS_WINDOWS)
    if not run_tool("pip", "--version", quiet=True) and not run_tool("ensurepip", quiet=True):
        sys.exit("This Python comes without pip. On Debian and Ubuntu, `sudo apt install python3-venv` adds it.")
    if not run_tool("pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=uv", UV_REQUIREMENT):
        sys.exit("uv could not be installed. pip's error is above.")


def create_venv() -> None:
    """Use the Python in .python-version, which uv finds or downloads, or else the running one."""
    version, running_version = (ROOT / ".python-version").read_text().strip(), sys.version.split()[0]
    command = "uv", "venv", "--quiet", "--clear", "--seed", VENV, "--python"
    if run_tool(*command, version, quiet=sys.version_info >= MIN_PYTHON_VERSION):
        return
    if sys.version_info < MIN_PYTHON_VERSION:
        sys.exit(f"digitlab needs Python {version} or newer, got {running_version}. uv's download error is above.")
    print(f"Python {version} is not available. Using {running_version}, which reads no Keras files.", file=sys.stderr)
    if not run_tool(*command, sys.executable):
        sys.exit(f"{VENV} could not be created. uv's error is above.")


def run_tool(module: str, *arguments: str | Path, quiet: bool = False) -> bool:
    """Run a module in UV_VENV, and return whether it succeeded."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    return subprocess.call([UV_PYTHON, "-m", module, *arguments], cwd=ROOT, stdout=output, stderr=output) == 0


def exec_python(*arguments: str) -> NoReturn:
    """Replace this process with VENV's Python, which then receives Ctrl-C and sets the exit status."""
    if not IS_WINDOWS:
        os.execv(PYTHON, [str(PYTHON), *arguments])
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([PYTHON, *arguments]))


def main(*arguments: str) -> None:
    if arguments[:1] == ("test",):
        install_project(".[test]")
        os.chdir(ROOT)
        exec_python("-m", "pytest", *QUICK_TEST_OPTIONS, *arguments[1:])
    install_project(".")
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments = ("serve", *arguments)
    exec_python("-P", "-m", "digitlab.app", *arguments)  # -P keeps the working directory out of sys.path.


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"digitlab could not be installed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
