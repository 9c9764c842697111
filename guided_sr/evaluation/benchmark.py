"""Score methods on a dataset."""

from collections.abc import Callable, Mapping, Sequence

from guided_sr._support import distributed
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError
from guided_sr.evaluation import protocols
from guided_sr.evaluation.cases import Stress, make_case
from guided_sr.evaluation.full_resolution import FullResolution
from guided_sr.evaluation.methods import Method, Upscaler, as_method, scored
from guided_sr.evaluation.results import Result, Scores
from guided_sr.evaluation.scores import score
from guided_sr.inference.passes import ModelLike

Candidate = ModelLike | Upscaler | Method


def own_scale(dataset: Dataset) -> int:
    """The ratio of a dataset's real measurements, to the nearest whole number; otherwise 4."""
    first = dataset[0] if dataset.measured else None
    return (
        4
        if first is None or first.measured is None
        else round(len(first.target) / len(first.measured))
    )


def default_protocol(dataset: Dataset, scale: int) -> protocols.Protocol:
    """Real measurements are scored if there are any, unless another scale is asked for."""
    own = protocols.named(dataset.protocol)
    real = dataset.measured and scale == own_scale(dataset)
    return protocols.named("measured") if real and not own.measured else own


def evaluate(
    methods: Sequence[Candidate] | Mapping[str, Candidate],
    dataset: Dataset,
    scale: int,
    protocol: protocols.Protocol | None = None,
    *,
    stress: Stress | None = None,
    unit: str = "",
    across_processes: bool = False,
    on_image: Callable[[], None] = lambda: None,
) -> list[Result]:
    """Return a result for each method.

    Args:
        methods: Models' names, weight files, workdirs, functions `(target, guide) -> estimate`,
            or folders of results as `FolderMethod`. A dictionary gives them their names.
        dataset: Full-resolution pairs, whose targets are degraded and restored.
        scale: By how much. Real measurements, under the protocol `measured`, have their own.
        protocol: By default the dataset's own.
        stress: Something that makes the job harder, which the models are not told about.
        unit: The targets' unit, where their files give none.
        across_processes: Share the images under `jax.distributed`, where every process must then
            make this call. They are always shared among a process's devices.
        on_image: Called after each image, for a progress bar.
    """
    if not len(dataset):
        raise InputError(f"The {dataset.split} split of {dataset.name} has no images.")
    protocol = protocol or default_protocol(dataset, scale)
    if protocol.reference and isinstance(dataset, FullResolution):
        raise InputError(f"{dataset.name} has no truth, so its protocol must be full.")
    if stress and not protocol.reference:
        raise InputError(f"A sweep needs a truth, which the protocol {protocol.name} does not use.")
    scale = own_scale(dataset) if protocol.measured and dataset.measured else scale
    named = methods.items() if isinstance(methods, Mapping) else (("", m) for m in methods)
    loaded = [as_method(method, scale, name) for name, method in named]
    data = dataset.name, dataset.subset, dataset.split, dataset.fingerprint
    results = [Result(m.name, m.weights, *data, scale, protocol, stress) for m in loaded]

    def score_image(index: int) -> tuple[str, list[Scores]]:
        case = make_case(dataset, index, scale, protocol, stress)
        if not scored(case, protocol).any():
            raise InputError(f"The image {case.truth.name} has too many holes to be reduced.")
        scores = [score(method(case, protocol), case, protocol, unit) for method in loaded]
        on_image()
        return case.truth.name, scores

    run = distributed.map_all_hosts if across_processes else distributed.map_devices
    for name, scores in run(score_image, range(len(dataset))):
        for result, row in zip(results, scores, strict=True):
            result.images[name] = row
    return results
