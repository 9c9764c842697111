"""No file makes GDAL use the network."""

import socket

import numpy as np
import pytest
from rasters import field, write

from guided_sr import upscale_file
from guided_sr.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def vrt(source):
    return (
        '<VRTDataset rasterXSize="32" rasterYSize="24"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )


SERVICE = "<GDAL_WMTS><GetCapabilitiesUrl>URL</GetCapabilitiesUrl></GDAL_WMTS>"
OVERVIEWS = '<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">URL</MDI></Metadata></PAMDataset>'  # noqa: E501


@pytest.mark.parametrize(
    "files",
    [
        {"a.tif": SERVICE},
        {"a.tif": vrt("/vsicurl/URL")},
        {"a.tif": vrt('NETCDF:"URL":band')},
        {"a.tif": vrt("FOLDER/b.vrt"), "b.vrt": vrt("URL")},
        {"a.tif": vrt("FOLDER/b.tif"), "b.tif": SERVICE},
        {"a.tif": vrt("FOLDER/a.tif")},
        {"a.tif.msk": SERVICE},
        {"a.tif.ovr": vrt("URL")},
        {"a.tif.aux.xml": OVERVIEWS},
    ],
)
def test_no_file_leads_to_the_network(files, tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    path = write(tmp_path / "a.tif", field().astype(np.uint8))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace("URL", url).replace("FOLDER", str(tmp_path)))
        with pytest.raises(InputError, match=r"a\.tif"):
            upscale_file(path, model="bicubic")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
