"""The work of `guided-sr eval`: from its options to tables and files."""

import argparse
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from guided_sr._support import distributed
from guided_sr._support.outputs import check_outputs, check_picture, write_text
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError
from guided_sr.evaluation import protocols, tables
from guided_sr.evaluation.benchmark import default_protocol, evaluate, own_scale
from guided_sr.evaluation.cases import Case, make_case, parse_sweep
from guided_sr.evaluation.full_resolution import FullResolution
from guided_sr.evaluation.methods import FolderMethod, Method, ModelMethod, save_inputs
from guided_sr.evaluation.results import to_json
from guided_sr.inference.settings import Settings
from guided_sr.io.listing import has_image_suffix

_OUTPUTS = ("json", "csv", "markdown", "latex", "figure", "sweep_plot", "save_inputs")


class Report:
    """Checks every option, and then runs the evaluation."""

    def __init__(self, options: argparse.Namespace) -> None:
        _check(options)
        self.options = options
        stresses = [stress for sweep in options.sweep for stress in parse_sweep(sweep)]
        self.asked = list(dict.fromkeys([*options.model, *map(str, options.predictions)]))
        self.dataset = (
            FullResolution(options.data_dir)
            if options.dataset == FullResolution.name
            else Dataset(options.dataset, options.data_dir, options.split, options.subset)
        )
        self.scale = scale = options.scale or own_scale(self.dataset)
        models = [ModelMethod(m, scale) for m in dict.fromkeys(["bicubic", *options.model])]
        self.methods: list[Method] = [
            *models,
            *map(FolderMethod, dict.fromkeys(options.predictions)),
        ]
        asked = options.protocol and protocols.named(options.protocol)
        self.protocol = (asked or default_protocol(self.dataset, scale)).changed(
            degradation=options.degradation,
            align=options.align,
            noise=options.noise,
            precision=options.precision,
        )
        if not self.protocol.reference and (options.figure or stresses):
            raise InputError(
                f"--figure and --sweep need a truth, and {self.protocol.name} has none."
            )
        self.figure_index = self._index_of(options.figure_image) if options.figure_image else 0

        with Progress(console=Console(stderr=True), transient=True) as bar:
            images = len(distributed.own_share(range(len(self.dataset))))
            task = bar.add_task("scoring", total=images * (1 + len(stresses)))
            run = partial(
                evaluate,
                dataset=self.dataset,
                scale=scale,
                protocol=self.protocol,
                unit=options.unit,
                across_processes=True,
                on_image=partial(bar.advance, task),
            )
            self.results = run(self.methods)
            self.sweeps = [result for stress in stresses for result in run(models, stress=stress)]
        self.tables = [tables.score_table(self.results, per_image=options.per_image)]
        if len(self.results) > 1 and self.protocol.reference:
            self.tables.append(tables.comparison_table(self.results))
        if self.sweeps:
            self.tables.append(tables.sweep_table(self.sweeps))

    def show(self) -> None:
        """Print the tables."""
        for table in self.tables:
            Console().print(table.for_screen())

    def write(self) -> None:
        """Write the files that were asked for."""
        options = self.options
        if options.json:
            write_text(options.json, to_json(self.results, self.sweeps, self.asked or ["bicubic"]))
        if options.csv:
            write_text(options.csv, self.tables[0].as_csv())
        if options.markdown:
            write_text(options.markdown, "\n".join(table.as_markdown() for table in self.tables))
        if options.latex:
            write_text(options.latex, "\n".join(table.as_latex() for table in self.tables))
        if options.save_inputs:
            for index in range(len(self.dataset)):
                save_inputs(self._case(index), options.save_inputs)
        if options.figure or options.sweep_plot:
            self._draw()

    def _draw(self) -> None:
        from guided_sr.evaluation import figures  # Matplotlib is slow to import.

        if self.options.figure:
            case = self._case(self.figure_index)
            estimates = {method.name: method(case, self.protocol) for method in self.methods}
            figures.save_crops(case, estimates, self.options.figure)
        if self.options.sweep_plot:
            figures.save_sweeps(self.sweeps, self.options.sweep_plot)

    def _case(self, index: int) -> Case:
        return make_case(self.dataset, index, self.scale, self.protocol)

    def _index_of(self, name: str) -> int:
        names = [pair.name for pair in self.dataset]
        if name not in names:
            raise InputError(f"There is no image {name!r}. The first are {', '.join(names[:5])}.")
        return names.index(name)


def _check(options: argparse.Namespace) -> None:
    folders = [Path(folder) for folder in (options.data_dir, *options.predictions) if folder]
    inputs = (
        path
        for folder in folders
        for path in (folder, *folder.rglob("*"))
        if path.is_dir() or (has_image_suffix(path) and path.suffix.lower() != ".csv")
    )
    check_outputs(
        [getattr(options, name) for name in _OUTPUTS], inputs, overwrite=options.overwrite
    )
    for path in filter(None, (options.figure, options.sweep_plot)):
        check_picture(path)
    Settings(degradation=options.degradation or "area", noise=options.noise)
    if options.scale is not None and options.scale < 1:
        raise InputError(f"The scale must be a whole number of 1 or more, not {options.scale}.")
    if options.sweep_plot and not options.sweep:
        raise InputError("--sweep-plot needs at least one --sweep.")
