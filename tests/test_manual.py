"""The manual's commands and the examples, as they are written. They take minutes: `-m manual`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import deliveries
import jax
import pytest
from PIL import Image
from rasters import corner

from guided_sr.cli import make_parser

pytestmark = pytest.mark.manual

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(text):
    """The arguments of each of our commands."""
    lines = re.findall(
        r"^(?:srun )?(guided-sr .*|python (?:train|eval)\.py .*)", text.replace("\\\n", ""), re.M
    )
    scripts = (re.sub(r"^guided-sr |^python (\w+)\.py", r"\1", line) for line in lines)
    return [shlex.split(script, comments=True) for script in scripts]


def excerpts(data, folder):
    """The datasets that the manual names, with less of those that take minutes to score."""
    (folder / "worldview2").mkdir(parents=True)
    for path in (data / "worldview2").iterdir():
        corner(path, folder / "worldview2" / path.name)
    for part in (data / "modis/test").iterdir():
        (folder / "modis/test" / part.name).mkdir(parents=True)
        for path in sorted(part.iterdir())[:2]:
            shutil.copy(path, folder / "modis/test" / part.name)
    (folder / "cave").symlink_to(data / "cave")


@pytest.fixture
def desk(data, pairs_folder, tmp_path, monkeypatch):
    """A folder with the files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    excerpts(data, Path("DATA"))
    corner(data / "landsat/madrid/landsat_multi.tif", "bands.tif")
    corner(data / "landsat/madrid/landsat_pan.tif", "pan.tif")
    Path("configs").symlink_to(ROOT / "configs")
    Path("FLIR0807.jpg").symlink_to(data / "camera/flir/FLIR0807.jpg")
    Path("photos").symlink_to(pairs_folder / "guide")
    Path("thermal").mkdir()
    for path in (pairs_folder / "target").iterdir():
        Image.open(path).resize((16, 16)).save(f"thermal/{path.name}")
    shutil.copy("thermal/scene0.png", "depth.png")
    Image.open("photos/scene0.png").save("rgb.jpg")
    shutil.copytree(ROOT / "tests/stored/format_1", "runs/mine")
    deliveries.for_the_manual(data, tmp_path)


@pytest.mark.parametrize(
    "arguments",
    {tuple(line): None for page in PAGES for line in commands_in(page.read_text("utf-8"))},
    ids=" ".join,
)
def test_a_command(arguments, desk, command, request):
    if arguments[0] == "eval" or "FLIR0807.jpg" in arguments:
        request.getfixturevalue("optimised")
    if any(argument.startswith(("--distributed", "--coordinator")) for argument in arguments):
        assert make_parser().parse_known_args(arguments)[0].command == arguments[0]
        return
    status, output = command(*arguments, *["--config.steps=2"] * (arguments[0] == "train"))
    assert status == 0, output


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_its_assertions_hold(path, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", jax.config.jax_compilation_cache_dir)
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    done = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.sh")), ids=lambda path: path.name)
def test_a_cluster_script_uses_options_that_exist(path):
    subprocess.run(["bash", "-n", path], check=True)
    (arguments,) = commands_in(path.read_text("utf-8"))
    options, settings = make_parser().parse_known_args(arguments)
    assert options.distributed
    assert all(setting.startswith("--config.") for setting in settings)
