import jax
import numpy as np
import pytest
import sewar
from PIL import Image
from scipy import ndimage
from scipy.spatial import distance
from skimage import metrics as skimage_metrics

from guided_sr import Degradation, metrics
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


def scene(rng, bands, shape=(40, 52)):
    """Bands that are alike but not equal, and a copy with noise and a bias."""
    mixing = rng.random((bands, bands)) - 0.2
    truth = 300 + 100 * ndimage.gaussian_filter(rng.random((*shape, bands)), (1, 1, 0)) @ mixing
    return truth + 0.5 * np.roll(truth - truth.mean((0, 1)), 1, -1) + rng.normal(
        2, 3, truth.shape
    ), truth


@pytest.mark.parametrize("bands", [3, 8, 13])
def test_q2n_equals_sewars(bands, rng):
    estimate, truth = scene(rng, bands)
    expected = sewar.full_ref.q2n(truth, estimate, ws=16)
    assert 0.3 < expected < 0.95
    assert metrics.q2n(estimate, truth, block=16) == pytest.approx(expected, abs=1e-4)


def test_q2n_leaves_out_masked_and_flat_blocks(rng):
    estimate, truth = scene(rng, 3, (32, 48))
    expected = sewar.full_ref.q2n(truth[:, :16], estimate[:, :16], ws=16)
    estimate[:, 16:32], truth[:, 32:, 1] = np.nan, 0.1
    found = metrics.q2n(estimate, truth, block=16, mask=np.isfinite(estimate))
    assert found == pytest.approx(expected, abs=1e-4)


def q_by_loops(a, b, side):
    scores = []
    for top, left in np.ndindex(len(a) // side, a.shape[1] // side):
        x, y = (image[top * side :, left * side :][:side, :side].ravel() for image in (a, b))
        ((xx, xy), (_, yy)), m, n = np.cov(x, y), x.mean(), y.mean()
        scores.append(4 * xy * m * n / (xx + yy) / (m**2 + n**2))
    return np.mean(scores)


def test_hqnr_equals_its_definition(rng):
    (estimate, truth), sensor = scene(rng, 3, (32, 48)), Degradation("area", 4, 0.4)
    target, pan = sensor.on_host(truth), truth.mean(-1, keepdims=True)

    def enlarged(image):
        planes = (Image.fromarray(np.pad(x, 2, "symmetric").astype("f4")) for x in image.T)
        sized = (np.asarray(x.resize((4 * x.width, 4 * x.height), Image.BICUBIC)) for x in planes)
        return np.array([x[8:-8, 8:-8] for x in sized], float).T

    smooth, soft = enlarged(target), enlarged(sensor.on_host(pan))
    spectral = 1 - sewar.full_ref.q2n(smooth, enlarged(sensor.on_host(estimate)), ws=16)
    changes = [
        q_by_loops(estimate[..., band], pan, 16) - q_by_loops(smooth[..., band], soft, 16)
        for band in range(3)
    ]
    expected = (1 - spectral) * (1 - np.abs(changes).mean())
    assert min(spectral, np.abs(changes).mean()) > 0.02
    found = metrics.hqnr(estimate, target, pan, degradation=sensor, block=16)
    assert found == pytest.approx(expected, abs=2e-4)

    target[3, 4], estimate[12:16, 16:20] = np.nan, np.nan
    assert metrics.d_lambda(truth, target, degradation=sensor, block=16) == pytest.approx(
        0, abs=1e-4
    )
    assert metrics.hqnr(estimate, target, pan, degradation=sensor, block=16) == pytest.approx(
        expected, abs=0.15
    )
    with pytest.raises(InputError, match="the target and the degradation give"):
        metrics.hqnr(estimate, target[1:], pan, degradation=sensor)
