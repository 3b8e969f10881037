"""The samples hold one made-up 8 x 6 depth image, as saved by PCL 1.13, Open3D 0.20, CloudCompare 2.11,
PyMeshLab 2025.7 and pyrealsense2 (2.59, and 2.55 for the .bag)."""

import gzip
import shutil
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.errors import InputError
from appliance.perception.files import read_cloud

SAMPLES = Path(__file__).parent / "samples"
CLEAN = np.load(SAMPLES / "clean.npy")
CLOUDS = sorted(path.name for path in SAMPLES.glob("*-*.p??"))


def assert_clean(path, name=""):
    flip = (1, -1, -1) if name.startswith("sdk-") else 1  # the SDK's PLY has y up and z backwards
    np.testing.assert_allclose(read_cloud(path) * flip, CLEAN, atol=1e-6)


def changed(folder, name, old, new):
    content = (SAMPLES / name).read_bytes()
    assert old in content
    (folder / name).write_bytes(content.replace(old, new, 1))
    return folder / name


@pytest.mark.parametrize("name", CLOUDS)
def test_every_tool_gives_the_same_points_with_or_without_a_bom_and_foreign_comments(tmp_path, name):
    assert_clean(SAMPLES / name, name)
    first, _, rest = (SAMPLES / name).read_bytes().partition(b"\n")
    comment = (b"comment " if name.endswith("ply") else b"# ") + "点群".encode() + b" Gr\xf6\xdfe\r\n"
    (tmp_path / name.upper()).write_bytes(b"\xef\xbb\xbf" + first + b"\r\n" + comment + rest)
    assert_clean(tmp_path / name.upper(), name)


def test_the_viewer_may_split_a_vertex_over_lines_and_windows_spells_nan_its_own_way(tmp_path):
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    rows = "".join(f"{x} {y} {z} \n0 0 1 \n" for x, y, z in [("-nan(ind)",) * 3, *CLEAN])
    (tmp_path / "a.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex 48\n{properties}end_header\n{rows}"
    )
    assert_clean(tmp_path / "a.ply")


def test_an_element_before_the_vertices_and_a_list_within_them_are_skipped(tmp_path):
    header = (
        "ply\nformat binary_big_endian 1.0\nelement camera 1\nproperty float focal\nelement vertex 47\n"
        "property list uint uchar _\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    )
    rows = b"".join(struct.pack(">I2x3f", 2, *point) for point in CLEAN)
    (tmp_path / "a.ply").write_bytes(header.encode() + bytes(4) + rows)
    assert_clean(tmp_path / "a.ply")


def test_rows_longer_than_their_header_says_are_not_planned_on():
    with pytest.raises(InputError, match="header does not describe"):
        read_cloud(SAMPLES / "misdescribed.ply")


@pytest.mark.parametrize("name", CLOUDS)
def test_a_header_that_claims_too_much_is_refused_by_the_limit(tmp_path, name):
    key = b"vertex " if name.endswith("ply") else b"POINTS "
    with pytest.raises(InputError, match="limit of 10,000,000"):
        read_cloud(changed(tmp_path, name, key + b"47", key + b"10000000000"))


def test_a_png_bomb_is_refused_by_its_header(tmp_path):
    chunks = b"IHDR" + struct.pack(">2I5B", 10**5, 10**5, 16, 0, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99))
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    with pytest.raises(InputError, match="limit of 10,000,000"):
        read_cloud(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["pcl-ascii.ply", "pcl-grid.ply", "pcl-ascii.pcd", "open3d-compressed.pcd"])
@given(start=st.integers(0, 900), length=st.integers(0, 9), damage=st.binary(max_size=9))
def test_a_damaged_cloud_gives_finite_points_or_one_line(tmp_path_factory, name, start, length, damage):
    path, content = tmp_path_factory.getbasetemp() / name, (SAMPLES / name).read_bytes()
    path.write_bytes(content[:start] + damage + content[start + length :])
    try:
        points = read_cloud(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
    else:
        assert points.shape[1] == 3 and np.isfinite(points).all()


@pytest.mark.parametrize("name", ["sdk.db3", "sdk.bag"])
def test_a_recording_is_read_whole_and_refused_when_cut(tmp_path, capfd, name):
    path = shutil.copy(SAMPLES / name, tmp_path / name.upper())
    assert_clean(path)
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(InputError, match="truncated, or not a RealSense recording"):
        read_cloud(path)
    assert capfd.readouterr() == ("", "")


def test_a_long_recording_gives_its_thirtieth_frame(tmp_path):
    (tmp_path / "long.db3").write_bytes(gzip.decompress((SAMPLES / "long.db3.gz").read_bytes()))
    assert read_cloud(tmp_path / "long.db3")[0, 2] == pytest.approx(0.5029)  # 0.1 mm more each frame


def test_recordings_without_depth(tmp_path):
    with pytest.raises(InputError, match="no depth stream"):
        read_cloud(SAMPLES / "colour-only.db3")
    with closing(sqlite3.connect(tmp_path / "foreign.db3")) as database:
        database.execute("create table parts (name)")
    with pytest.raises(InputError, match="not a RealSense recording"):
        read_cloud(tmp_path / "foreign.db3")
