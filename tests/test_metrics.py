import jax
import numpy as np
import pytest
from scipy.spatial import distance
from skimage import metrics as skimage_metrics

from guided_sr import metrics
from guided_sr.errors import InputError


def skimage_ssim(a, b, data_range):
    return skimage_metrics.structural_similarity(
        a,
        b,
        data_range=data_range,
        gaussian_weights=True,
        use_sample_covariance=False,
        channel_axis=2,
    )


@pytest.fixture
def images(rng):
    truth = rng.random((40, 52, 3)).cumsum(axis=0) / 25
    return truth + rng.normal(0, 0.05, truth.shape), truth


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
@pytest.mark.parametrize("offset", [0, 273.15])
def test_psnr_ssim_and_rmse_equal_scikit_image(wrap, offset, images):
    a, b = (image + offset for image in images)
    psnr = skimage_metrics.peak_signal_noise_ratio(b, a, data_range=2)
    assert wrap(metrics.psnr)(a, b, data_range=2) == pytest.approx(psnr, abs=1e-3)
    assert wrap(metrics.ssim)(a, b, data_range=2) == pytest.approx(skimage_ssim(a, b, 2), abs=1e-4)
    rmse = skimage_metrics.mean_squared_error(a, b) ** 0.5
    assert wrap(metrics.rmse)(a, b) == pytest.approx(rmse, rel=1e-4)


def test_pooled_ssim_is_that_of_the_block_means(rng):
    b = rng.random((400, 420, 1))
    a = b + rng.normal(0, 0.1, b.shape)
    halved = (image.reshape(200, 2, 210, 2, 1).mean(axis=(1, 3)) for image in (a, b))
    expected = skimage_ssim(*halved, 1)
    assert metrics.ssim(a, b, data_range=1, pool=True) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("metric", [metrics.psnr, metrics.ssim])
def test_a_border_a_mask_and_a_crop_agree(metric, images):
    a, b = images
    mask = np.pad(np.ones((34, 46, 1), bool), ((3, 3), (3, 3), (0, 0)))
    expected = pytest.approx(float(metric(a[3:-3, 3:-3], b[3:-3, 3:-3], data_range=1)), rel=1e-5)
    assert metric(a, b, data_range=1, border=3) == expected
    assert metric(np.where(mask, a, np.nan), b, data_range=1, mask=mask) == expected


def test_a_batch_gets_a_score_for_each_image_and_integers_do_not_wrap():
    a = np.array([10, 20], np.uint8).repeat(16).reshape(2, 4, 4, 1)
    assert metrics.rmse(a, np.full_like(a, 30)).tolist() == [20, 10]
    assert metrics.rmse(a[0, ..., 0], a[1, ..., 0]) == 10


def test_sam_equals_scipys_angles(images):
    spectra = zip(*(image.reshape(-1, 3) for image in images), strict=True)
    angles = [np.arccos(1 - distance.cosine(a, b)) for a, b in spectra]
    assert metrics.sam(*images) == pytest.approx(np.degrees(np.mean(angles)), rel=1e-4)


def test_ergas_by_hand():
    truth = np.broadcast_to([10.0, 20.0], (4, 4, 2))
    expected = 100 / 4 * np.sqrt((0.1**2 + 0.2**2) / 2)
    assert metrics.ergas(truth + np.array([1, 4]), truth, scale=4) == pytest.approx(expected)


def test_hot_spot_error_looks_at_the_hottest_pixels_only():
    truth = np.arange(400.0).reshape(20, 20)
    assert metrics.hot_spot_error(np.where(truth >= 396, truth - 3, 0), truth) == 3


def test_shapes_must_agree(images):
    with pytest.raises(InputError, match="one shape"):
        metrics.rmse(images[0], images[1][..., :1])
