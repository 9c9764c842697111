"""The classical sharpeners that the results stand beside. A weak rival would flatter ours."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from guided_sr import Degradation
from guided_sr.data import scenes

SENSOR = Degradation("area", 4, 0.4)


@pytest.fixture
def classical(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module("classical")


@pytest.fixture(scope="module")
def scene():
    return scenes.draw("spectral", 3, size=96)


@pytest.mark.parametrize("injection", ["additive", "multiplicative"])
def test_mtf_glp_recovers_bands_that_are_linear_in_the_guide(injection, classical, scene):
    truth = scene.guide @ np.array([[0.5, 2.0], [0.3, -1.0], [0.0, 0.7]]) + [0.1, 3.0]
    found = classical.mtf_glp(SENSOR.on_host(truth), scene.guide, SENSOR, injection)
    np.testing.assert_allclose(found, truth, atol=1e-4)


def test_back_projection_restores_the_measurement(classical, scene):
    target = SENSOR.on_host(scene.target)
    plain, corrected = (
        np.std(SENSOR.on_host(method(target, scene.guide, SENSOR)) - target)
        for method in (classical.mtf_glp, classical.back_projected)
    )
    assert corrected < plain / 20


def test_brovey_recovers_bands_that_are_proportional_to_the_pan(classical, scene):
    pan = scene.guide[..., :1] + 1.0
    truth = pan * [100.0, 250.0]
    found = classical.gdal_brovey(SENSOR.on_host(truth), pan, SENSOR)
    np.testing.assert_allclose(found, truth, rtol=1e-3)
