"""Write docs/api.md from the source. A missing or outdated docstring is an error.

python docs/build_api.py
"""

import ast
import inspect
import itertools
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")

PUBLIC = {
    "guided_sr": "upscale restore upscale_file load_model load_motion Observation Estimate "
    "Degradation GuidedSRError",
    "guided_sr.inference.settings": "Settings",
    "guided_sr.inference.restoration": "Restoration",
    "guided_sr.inference.upscaled": "Upscaled",
    "guided_sr.picture.style": "Style",
    "guided_sr.sensor.estimation": "Sensor",
    "guided_sr.models.model": "Model",
    "guided_sr.models.network": "Network",
    "guided_sr.mm": "solve Solution Problem Iterate prox_coupled prox_l1_l1 synthesise analyse "
    "init_params initial_state step unfold Params Stage Coder Factored State Unfolded",
    "guided_sr.pyramid": "decompose reconstruct reduce expand",
    "guided_sr.metrics": "psnr ssim rmse mae sam ergas q_index q2n d_lambda d_s hqnr "
    "hot_spot_error",
    "guided_sr.alignment": "align warp Alignment Motion",
    "guided_sr.data.dataset": "Dataset",
    "guided_sr.data.augmentation": "Augmentation",
    "guided_sr.training.config": "base_config source load_config",
    "guided_sr.training.loop": "train",
    "guided_sr.evaluation.benchmark": "evaluate",
    "guided_sr.evaluation.results": "Result compare",
    "guided_sr.export": "export",
}


def text() -> str:
    lines = ["# API reference", "", "`python docs/build_api.py` writes this page from the source."]
    for module, names in PUBLIC.items():
        lines += ["", f"## {module}"]
        for name in names.split():
            source = inspect.getsource(inspect.unwrap(pkgutil.resolve_name(f"{module}:{name}")))
            stub = "\n".join(_stub(ast.parse(source).body[0]))
            lines += ["", f"### {name}", "", "```py", stub, "```"]
    return "\n".join(lines) + "\n"


def _stub(node: ast.stmt) -> Iterator[str]:
    """A definition's signature and docstrings, without its code."""
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    if not (docstring := ast.get_docstring(node)):
        raise ValueError(f"{node.name} has no docstring.")
    methods = {part.name: part for part in node.body if isinstance(part, ast.FunctionDef)}
    called = node if isinstance(node, ast.FunctionDef) else methods.get("__init__")
    _check_arguments(node.name, docstring, called)
    keyword = "def" if called is node else "class"
    yield _signature(f"{keyword} {node.name}", called) + ":"
    yield _quoted(docstring)
    for part, following in itertools.pairwise([*node.body, None]) if called is not node else ():
        if isinstance(part, ast.AnnAssign) and not ast.unparse(part).startswith("_"):
            yield f"    {ast.unparse(part)}"
            if isinstance(following, ast.Expr):
                yield _quoted(inspect.cleandoc(ast.literal_eval(following.value)))
        elif isinstance(part, ast.FunctionDef) and re.match("[a-z]|__call__", part.name):
            marks = [ast.unparse(mark) for mark in part.decorator_list]
            if "classmethod" not in marks:
                yield ""
                yield from ["    @property"] * any("property" in mark for mark in marks)
                yield textwrap.indent("\n".join(_stub(part)), "    ")


def _signature(start: str, function: ast.FunctionDef | None) -> str:
    if function is None:
        return start
    result = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    result *= start.startswith("def")
    arguments = re.sub("^self(, )?", "", ast.unparse(function.args))
    arguments = re.sub(r"(?<=[\w\]])=", " = ", arguments)
    if len(line := f"{start}({arguments}){result}") < 96:
        return line
    listed = re.sub(r", (?=\*|\w+: )", ",\n    ", arguments)
    return f"{start}(\n    {listed},\n){result}"


def _check_arguments(name: str, docstring: str, function: ast.FunctionDef | None) -> None:
    section = docstring.partition("Args:\n")[2].partition("\n\n")[0]
    if section and function:
        taken = {a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)} - {"self"}
        if odd := taken ^ set(re.findall(r"^    (\w+):", section, re.M)):
            raise ValueError(f"The signature and the docstring of {name} differ in {sorted(odd)}.")


def _quoted(docstring: str) -> str:
    return textwrap.indent(f'"""{docstring}' + "\n" * ("\n" in docstring) + '"""', "    ")


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
