"""A benchmark in a script: several models and stresses, with paired confidence intervals."""

from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.evaluation.cases import Stress
from guided_sr.evaluation.results import compare

dataset = Dataset("procedural", subset="thermal")  # Or Dataset("pairs", "my/folder").

for shift in (0, 2, 8):
    stress = Stress("misalignment", shift)
    results = evaluate(["bicubic", "regression", "hybrid"], dataset, scale=4, stress=stress)
    print(
        f"Guide {shift} px off:", ", ".join(f"{r.model} {r.mean['psnr']:.2f} dB" for r in results)
    )
    lead = compare(results)[-1]
    print(f"  {lead.model} leads {lead.against} by {lead.low:.2f} to {lead.high:.2f} dB")
    assert lead.low > 0
