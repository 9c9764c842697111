import re
import runpy
from pathlib import Path

import pytest

from guided_sr.training.config import BUNDLED, load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


@pytest.mark.manual
def test_the_library_page_runs_and_its_assertions_hold():
    names = {}
    exec(python_of("docs/library.md"), names)
    assert names["sharp"].shape == (128, 128, 1)


@pytest.mark.manual
def test_the_solver_page_runs_and_its_assertions_hold():
    names = {}
    exec(python_of("docs/solver.md"), names)
    assert names["iterate"].codes.target.shape == (60,)


def test_the_training_page_lists_every_config_and_its_own_loads(tmp_path):
    page = (ROOT / "docs/training.md").read_text("utf-8")
    assert [path.stem for path in BUNDLED.glob("*.py") if f"`{path.stem}`" not in page] == []
    (tmp_path / "mine.py").write_text(python_of("docs/training.md"))
    assert load_config(tmp_path / "mine.py").init_from == "hybrid"


def test_the_api_reference_is_that_of_the_source():
    built = runpy.run_path(ROOT / "docs/build_api.py")["text"]()
    assert built == (ROOT / "docs/api.md").read_text("utf-8"), "run python docs/build_api.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
