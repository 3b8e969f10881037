import json

import numpy as np
import plyfile
import pypcd4
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from appliance.errors import InputError
from appliance.perception.files import read_cloud
from appliance.perception.formats import limits

POINTS = np.random.default_rng(0).uniform(0.1, 1, (200, 3)).round(3).astype(np.float32)
CAMERA = {"fx": 100, "fy": 200, "cx": 1, "cy": 0, "depth_scale": 0.0001}


def write_ply(path, points, **options):
    vertices = np.zeros(len(points), [("red", "u1"), ("x", "f8"), ("y", "f8"), ("z", "f8"), ("nx", "f4")])
    vertices["x"], vertices["y"], vertices["z"] = points.T
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")], **options).write(path)


def pcd_writer(encoding):
    return lambda path, points: pypcd4.PointCloud.from_xyz_points(points).save(path, encoding)


WRITERS = {
    "plain.npy": np.save,
    "organised.npy": lambda path, points: np.save(path, points.astype(float).reshape(2, -1, 3)),
    "ascii.ply": lambda path, points: write_ply(path, points, text=True),
    "little.PLY": write_ply,
    "big.ply": lambda path, points: write_ply(path, points, byte_order=">"),
    "ascii.pcd": pcd_writer(pypcd4.Encoding.ASCII),
    "binary.pcd": pcd_writer(pypcd4.Encoding.BINARY),
    "compressed.pcd": pcd_writer(pypcd4.Encoding.BINARY_COMPRESSED),
}


@pytest.fixture
def png(tmp_path):
    path = tmp_path / "depth.png"
    Image.fromarray(np.array([[5000, 0, 0], [0, 0, 40000]], np.uint16)).save(path)
    path.with_suffix(".json").write_text(json.dumps(CAMERA | {"width": 3}), encoding="utf-8-sig")
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_measured_points(tmp_path, name):
    WRITERS[name](tmp_path / name, np.concatenate([np.float32([[np.nan] * 3, [0] * 3]), POINTS]))
    assert read_cloud(tmp_path / name) == pytest.approx(POINTS)


@pytest.mark.parametrize("name", ["ascii.ply", "ascii.pcd"])
def test_windows_line_ends_change_nothing(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, POINTS)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_cloud(path) == pytest.approx(POINTS)


def test_a_pcd_may_be_spaced_in_any_way(tmp_path):
    path = tmp_path / "ascii.pcd"
    WRITERS["ascii.pcd"](path, POINTS)
    path.write_bytes(path.read_bytes().replace(b" 0.", b" \t0.").replace(b"\n", b" \n"))
    assert read_cloud(path) == pytest.approx(POINTS)


@pytest.mark.parametrize("name", WRITERS)
@given(share=st.floats(0, 0.97))
def test_a_truncated_file_is_refused_in_one_line(tmp_path_factory, name, share):
    path = tmp_path_factory.mktemp("cut") / name
    WRITERS[name](path, POINTS)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"^[^\n]*(empty|truncated)[^\n]*$"):
        read_cloud(path)


def test_a_depth_image_is_deprojected(png):
    assert read_cloud(png) == pytest.approx(np.array([(-0.005, 0, 0.5), (0.04, 0.02, 4.0)]))


def test_a_depth_image_needs_its_intrinsics(png):
    png.with_suffix(".json").write_text(json.dumps({key: CAMERA[key] for key in CAMERA if key != "fy"}))
    with pytest.raises(InputError, match="fy: Field required"):
        read_cloud(png)
    png.with_suffix(".json").unlink()
    with pytest.raises(InputError, match=r"needs intrinsics .* in depth\.json"):
        read_cloud(png)


def test_a_colour_image_is_not_depth(png):
    Image.new("RGB", (4, 4)).save(png)
    with pytest.raises(InputError, match="16-bit grey"):
        read_cloud(png)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((9, 3), np.nan), "all are NaN"),
        (np.ones((9, 4)), r"shape \(9, 4\)"),
        (POINTS * 1000, "--millimetres"),
    ],
)
def test_arrays_that_are_no_cloud(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read_cloud(tmp_path / "a.npy")


def test_millimetres_are_read_when_named(tmp_path):
    np.save(tmp_path / "a.npy", POINTS * 1000)
    assert read_cloud(tmp_path / "a.npy", millimetres=True) == pytest.approx(POINTS)


@pytest.mark.parametrize("limit", ["MOST_POINTS", "MOST_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    np.save(tmp_path / "a.npy", POINTS)
    monkeypatch.setattr(limits, limit, 199)
    with pytest.raises(InputError, match="199"):
        read_cloud(tmp_path / "a.npy")


def test_metres_are_not_read_as_millimetres(tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    with pytest.raises(InputError, match="leave out --millimetres"):
        read_cloud(tmp_path / "a.npy", millimetres=True)


def test_intrinsics_may_be_utf_16_but_not_of_another_image_size(png):
    png.with_suffix(".json").write_text(json.dumps(CAMERA), encoding="utf-16")
    assert len(read_cloud(png)) == 2
    png.with_suffix(".json").write_text(json.dumps(CAMERA | {"width": 848}))
    with pytest.raises(InputError, match="another width or height"):
        read_cloud(png)
