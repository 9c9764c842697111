"""Evaluation and folders over two processes of two devices each, against one of one."""

import csv
import json
import shutil

import numpy as np
import pytest
from processes import finish, in_two_processes

from guided_sr import upscale_file


@pytest.mark.slow
def test_eval_gives_the_same_scores_in_the_same_order(pairs_folder, command, tmp_path):
    arguments = "eval", "--model", "regression", "--dataset", "pairs", "--data-dir", pairs_folder
    processes = in_two_processes(*arguments, "--json", tmp_path / "shared.json", devices=2)
    command(*arguments, "--json", tmp_path / "alone.json")
    assert ["regression" in finish(process) for process in processes] == [True, False]
    shared, alone = (
        json.loads((tmp_path / f"{name}.json").read_text())["results"][0]["images"]
        for name in ("shared", "alone")
    )
    assert len(alone) == 5
    assert shared == [pytest.approx(image, abs=1e-3) for image in alone]


@pytest.mark.slow
def test_one_processs_bad_image_stops_both(pairs_folder, tmp_path):
    results = shutil.copytree(pairs_folder / "target", tmp_path / "results")
    (results / "scene3.png").unlink()
    arguments = "eval", "--predictions", results, "--dataset", "pairs", "--data-dir", pairs_folder
    for process in in_two_processes(*arguments):
        assert "no result for the image scene3" in finish(process, status=2)


@pytest.mark.slow
def test_a_folder_is_done_once_and_has_one_report(pairs_folder, tmp_path):
    targets = shutil.copytree(pairs_folder / "target", tmp_path / "in")
    (targets / "scene1.png").write_bytes(b"")
    arguments = "upscale", targets, "-o", tmp_path / "out", "--report", tmp_path / "report.csv"
    processes = in_two_processes(*arguments, "--model=regression", "--format=npy", devices=2)
    assert [finish(process, status=1).count(": done") for process in processes] == [3, 1]
    rows = csv.DictReader((tmp_path / "report.csv").read_text().splitlines())
    assert [row["status"] for row in rows] == ["done", "failed", "done", "done", "done"]
    alone = upscale_file(targets / "scene3.png", model="regression").values
    np.testing.assert_allclose(np.load(tmp_path / "out/scene3.npy"), alone, atol=0.5)


def test_half_a_description_of_the_processes_is_refused(command, tmp_path):
    status, output = command("upscale", tmp_path, "-o", tmp_path / "out", "--processes", 2)
    assert (status, "--process-id" in output) == (2, True)
