"""Try or test lfseg from a fresh clone, with nothing but Python 3.11 or newer.

python run.py demo          segment the sample: in napari, or with no display into demo/
python run.py test [ARGS]   run every check through tox, which gets ARGS
"""

import itertools
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LINUX = sys.platform == "linux"

# As Debian and Ubuntu name them.
QT_PACKAGES = """libgl1 libegl1 libglx-mesa0 libgl1-mesa-dri libglib2.0-0 libfontconfig1 libdbus-1-3
    libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
    libxcb-render-util0 libxcb-shape0 libxcb-xfixes0 fonts-dejavu-core"""
DISPLAY_PACKAGES = "xvfb xauth xdotool"


def call(*command):
    """Show a command and run it. If it fails, so does this script."""
    print("+", *command, flush=True)
    if status := subprocess.run([str(word) for word in command], cwd=ROOT).returncode:
        sys.exit(status)


def install_python_packages(*requirements):
    if not (PYTHON.parent / "pip3").with_suffix(PYTHON.suffix).exists():
        venv.create(ENVIRONMENT, with_pip=True)
    call(PYTHON, "-m", "pip", "install", "--quiet", *requirements)


def install_system_packages(packages):
    if not LINUX:
        return
    if not shutil.which("apt-get"):
        print("This needs your distribution's counterparts of these Debian packages:", *packages.split())
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    present = {name.strip(",") for line in lines if line.startswith("installed ") for name in line.split()}
    if missing := [name for name in packages.split() if name not in present]:
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        call(*sudo, "apt-get", "update", "-qq")
        call(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq", *missing)


def demo():
    lfseg = (PYTHON, "-m", "lfseg")
    if not LINUX or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        install_system_packages(QT_PACKAGES)
        install_python_packages("--editable", ".[gui]")
        call(*lfseg, "view")
        return
    install_python_packages("--editable", ".")
    out = next(path for n in itertools.count(1) if not (path := ROOT / "demo" / f"run-{n}").exists())
    call(*lfseg, "sample", "-o", out / "sample")
    call(*lfseg, "segment", out / "sample", "-o", out / "sample.lfseg")
    call(*lfseg, "export", out / "sample.lfseg", "overview", "-o", out / "overview.png")
    print(f"There is no display, so the project and overview.png are in {out}")


def test(arguments):
    install_system_packages(f"{QT_PACKAGES} {DISPLAY_PACKAGES} g++")  # which builds the renderer of training/
    install_python_packages("tox>=4.22")
    display = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24"] if LINUX else []
    if LINUX and not shutil.which("xvfb-run"):
        sys.exit("The viewer's tests need xvfb-run. Install it, and run this again.")
    call(*display, PYTHON, "-m", "tox", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("lfseg needs Python 3.11 or newer.")
    if sys.argv[1:] == ["demo"]:
        demo()
    elif sys.argv[1:2] == ["test"]:
        test(sys.argv[2:])
    else:
        sys.exit(__doc__)
