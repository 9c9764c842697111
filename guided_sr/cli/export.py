"""Write a model as ONNX or StableHLO, with its weights and normalisation, for one image size."""

import argparse
from pathlib import Path

from guided_sr._support.outputs import check_outputs
from guided_sr.cli import arguments


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a name, weight file or workdir")
    add("-o", "--output", required=True, type=Path, help=".onnx, .stablehlo or .mlir")
    add("--size", type=arguments.size, default=(160, 120), metavar="WxH", help="(default: 160x120)")
    add("--bands", type=int, default=1, help="the target's, as is the size (default: 1)")
    add("--scale", type=int, help="which of a name's weights (default: 4)")
    add("--degradation", default="area", help="how the sensor samples (default: area)")
    add("--blur", type=float, default=0.0, help="its PSF's width in target pixels (default: 0)")
    add("--noise", type=float, default=0.0, help="its standard deviation (default: 0)")
    add("--overwrite", action="store_true", help="replace the output if it exists")


def run(options: argparse.Namespace) -> int:
    from guided_sr.export import export
    from guided_sr.models.weights import load_model

    check_outputs([options.output], [Path(options.model)], overwrite=options.overwrite)
    model, (width, height) = load_model(options.model, options.scale), options.size
    target = (height, width, options.bands)
    settings = {
        name: getattr(options, name) for name in ("degradation", "blur", "noise", "overwrite")
    }
    difference = export(model, options.output, target, **settings)
    fine = (height * model.network.scale, width * model.network.scale)
    print(
        f"{options.output}: target {target} and guide {(*fine, 3)} give values "
        f"{(*fine, options.bands)}, within {difference:.0e} of the model's range"
    )
    return 0
