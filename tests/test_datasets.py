import os
import pickle
import shutil

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image

from guided_sr.data import scenes
from guided_sr.data.builders import BUILDERS
from guided_sr.data.dataset import Dataset
from guided_sr.errors import InputError


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, quality=100)


def names(dataset):
    return [pair.name for pair in dataset]


@pytest.fixture
def photo(rng):
    return rng.integers(0, 256, (8, 12, 3), np.uint8)


@pytest.fixture
def folder(pairs_folder, tmp_path):
    return shutil.copytree(pairs_folder, tmp_path / "mes données")


def test_pairs_keep_their_values_and_every_fifth_is_held_out(pairs_folder):
    train, validation = (Dataset("pairs", pairs_folder, split) for split in ("train", "validation"))
    assert names(train) == ["scene0", "scene1", "scene2", "scene3"]
    assert names(validation) == ["scene4"]
    target, guide = (Image.open(pairs_folder / part / "scene4.png") for part in ("target", "guide"))
    np.testing.assert_array_equal(validation[0].target[..., 0], target)
    np.testing.assert_allclose(validation[0].guide * 255, guide, atol=1e-4)
    assert validation[0].limits == (0, 65535)


def test_pairs_as_people_save_them(folder, pairs_folder):
    (folder / "target/scene1.png").rename(folder / "target/Scene1.PNG")
    Image.open(folder / "guide/scene2.png").convert("RGBA").save(folder / "guide/scene2.png")
    Image.open(folder / "target/scene3.png").save(folder / "target/scene3.tif")
    (folder / "target/scene3.png").unlink()
    grey = cv2.imread(str(pairs_folder / "target/scene4.png"), cv2.IMREAD_UNCHANGED)
    cv2.imencode(".png", np.dstack([grey] * 3))[1].tofile(folder / "target/scene4.png")
    for clutter in (".DS_Store", "Thumbs.db", "._scene0.png"):
        (folder / "guide" / clutter).write_text("")
    (folder / "guide").rename(folder / "Guide")
    messy, clean = (
        {p.name.lower(): p for p in Dataset("pairs", f)} for f in (folder, pairs_folder)
    )
    assert messy.keys() == clean.keys()
    for name, pair in clean.items():
        np.testing.assert_array_equal(messy[name].target, pair.target)
        np.testing.assert_array_equal(messy[name].guide, pair.guide)


def test_a_changed_folder_is_prepared_again(folder):
    before = Dataset("pairs", folder)
    save(folder / "target/scene0.png", np.full((64, 64), 7, np.uint8))
    after = Dataset("pairs", folder)
    assert before.fingerprint != after.fingerprint
    assert (after[0].target == 7).all()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "guide/scene3.png").unlink(), "no partner.*scene3"),
        (lambda f: shutil.rmtree(f / "guide"), "no target/ and guide/"),
        (lambda f: [path.unlink() for path in f.glob("*/*")], "no test images"),
        (lambda f: (f / "target/scene1.png").write_bytes(b"\x89PNG"), "scene1.png cannot be read"),
        (lambda f: save(f / "target/scene1.png", np.zeros((16, 16), np.uint8)), "full resolution"),
        (lambda f: save(f / "target/scene1.bmp", np.zeros((64, 64), np.uint8)), "share a name"),
    ],
)
def test_bad_folders_are_named(damage, cause, folder):
    damage(folder)
    with pytest.raises(InputError, match=cause):
        Dataset("pairs", folder)


@pytest.mark.parametrize("name", sorted(BUILDERS.keys() - {"procedural"}))
def test_an_empty_folder_gets_the_expected_layout(name, tmp_path):
    with pytest.raises(InputError, match=f"is no {name} dataset.*Expected"):
        Dataset(name, tmp_path)


def test_cave_in_both_nestings_and_depths(tmp_path, photo):
    for scene, nesting in (("paints", 2), ("feathers", 1), ("balloons", 2)):
        inner = tmp_path.joinpath(*[f"{scene}_ms"] * nesting)
        save(inner / f"{scene}_RGB.bmp", photo)
        for band in range(1, 32):
            deep = np.full((8, 12), 257 * band, np.uint16)
            shallow = np.full((8, 12, 4), (band, band, band, 255), np.uint8)
            save(inner / f"{scene}_ms_{band:02}.png", deep if nesting == 2 else shallow)
    assert names(Dataset("cave", tmp_path, "train")) == ["balloons"]
    assert [
        p.target[0, 0, 0] * 255 for p in Dataset("cave", tmp_path, subset="22")
    ] == pytest.approx([22, 22])
    cube = Dataset("cave", tmp_path, subset="all")[0].target
    np.testing.assert_allclose(cube[0, 0] * 255, range(1, 32), rtol=1e-6)
    (inner / "balloons_ms_25.png").unlink()
    with pytest.raises(InputError, match=r"balloons_ms_25\.png is missing"):
        Dataset("cave", tmp_path, "train")


@pytest.mark.parametrize("protocol", [2, 5])
def test_ulb17_vt(protocol, tmp_path, photo, random):
    thermal = 20 + random(1, 1, 8, 12)
    splits = [
        (photo.transpose(2, 0, 1)[None].repeat(n, 0), thermal.repeat(n, 0), np.zeros((n, 1, 2, 3)))
        for n in (3, 2, 1)
    ]
    (tmp_path / "ULB17-VT.pkl").write_bytes(pickle.dumps(splits, protocol))
    sets = [Dataset("ulb17_vt", tmp_path, split) for split in ("train", "validation", "test")]
    assert list(map(len, sets)) == [3, 2, 1]
    np.testing.assert_array_equal(sets[2][0].target[..., 0], thermal[0, 0])
    np.testing.assert_allclose(sets[2][0].guide * 255, photo, atol=1e-4)
    assert (sets[2][0].unit, sets[2].protocol) == ("°C", "ulb17_vt")


def test_a_pickle_may_hold_only_arrays(tmp_path):
    (tmp_path / "ULB17-VT.pkl").write_bytes(pickle.dumps([os.getcwd]))
    with pytest.raises(InputError, match="only arrays"):
        Dataset("ulb17_vt", tmp_path)


def test_flir_aligned(tmp_path, photo):
    for number in (1, 2, 3):
        stem = tmp_path / f"align/JPEGImages/FLIR_0000{number}"
        save(stem.with_name(f"{stem.name}_PreviewData.jpeg"), np.full((8, 12), number, np.uint8))
        save(stem.with_name(f"{stem.name}_RGB.jpg"), photo)
    train = "\ufeffFLIR_00001_PreviewData\r\nFLIR_00002_PreviewData\r\n\r\n"
    (tmp_path / "align/align_train.txt").write_bytes(train.encode())
    (tmp_path / "align/align_validation.txt").write_text("FLIR_00003_PreviewData")
    assert names(Dataset("flir_aligned", tmp_path, "train")) == ["FLIR_00001", "FLIR_00002"]
    assert (Dataset("flir_aligned", tmp_path)[0].target == 3).all()


def test_flir_adas_is_registered_and_unmatched_frames_are_dropped(tmp_path):
    scene, other = (scenes.draw("spectral", seed, size=384) for seed in (1, 2))
    view = np.s_[60:316, 24:344]
    thermal = cv2.resize(scene.target[view], (160, 128), interpolation=cv2.INTER_AREA)
    for name, photo in (("FLIR_1", scene), ("FLIR_2", other), ("FLIR_3", None)):
        save(tmp_path / f"val/thermal_8_bit/{name}.jpeg", (255 * thermal).astype(np.uint8))
        if photo:
            save(tmp_path / f"val/RGB/{name}.jpg", (255 * photo.guide).astype(np.uint8))
    (pair,) = Dataset("flir_adas", tmp_path)
    expected = cv2.resize(scene.guide[view], (160, 128), interpolation=cv2.INTER_AREA)
    assert np.abs(pair.guide - expected).mean() < 0.2 * np.abs(expected - expected.mean()).mean()


def test_nyu(tmp_path, photo, rng):
    metres = rng.uniform(1, 5, (8, 12))
    with h5py.File(tmp_path / "nyu_depth_v2_labeled.mat", "w") as file:
        file["images"], file["depths"] = (
            photo.T[None].repeat(1002, 0),
            metres.T[None].repeat(1002, 0),
        )
    test = Dataset("nyu", tmp_path)
    assert names(test) == ["1001", "1002"]
    np.testing.assert_allclose(test[0].target[..., 0], 100 * metres, rtol=1e-6)
    np.testing.assert_allclose(test[0].guide * 255, photo, atol=1e-4)


@pytest.mark.parametrize("kind", scenes.KINDS)
def test_scenes_repeat_by_seed_and_share_edges_with_their_guide(kind):
    first, again, other = (scenes.draw(kind, seed, size=128) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first.target, again.target)

    def edges(image):
        return np.hypot(*np.gradient(image, axis=(0, 1))).sum(axis=-1).ravel()

    own, foreign = (np.corrcoef(edges(first.target), edges(p.guide))[0, 1] for p in (first, other))
    assert own > abs(foreign) + 0.1


def test_real_cave_has_the_papers_test_scenes_and_no_overlap(data):
    splits = [names(Dataset("cave", data / "cave", s)) for s in ("train", "validation", "test")]
    assert list(map(len, splits)) == [17, 4, 7]
    assert len(set().union(*splits)) == 28
