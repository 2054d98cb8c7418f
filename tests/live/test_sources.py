"""Addresses, passwords, webcams' names and masks."""

import random
from types import SimpleNamespace
from urllib.parse import quote, unquote, urlsplit

import av
import numpy as np
import pytest

from streamsal import Camera, StreamsalError, live
from streamsal.video.camera.address import Address
from streamsal.video.camera.arrivals import Timeline
from streamsal.video.camera.connection import NoSuchWebcamError, webcam_input
from streamsal.video.camera.mask import Mask, MaskedPicture, masked_map
from streamsal.video.camera.source import PlayedFile, Webcam, checked_sources
from streamsal.video.frame import ArrayPicture
from tests.clips import scene, swaying, write_clip


def source(camera):
    return checked_sources([camera])[0]


def sent_password(address):
    return unquote(urlsplit(address.with_login).password)


def test_any_password_reaches_the_camera_or_is_refused_and_is_never_shown():
    rng, accepted = random.Random(0), 0
    for _ in range(2000):
        password = "".join(rng.choices("Zq7@:/?#&=[]. \\'é", k=rng.randint(1, 8))) + "Zq"
        encoded = Address.parse(f"rtsp://admin:{quote(password, '')}@cam.local:554/a?b=c")
        assert sent_password(encoded) == password
        try:
            raw = source(f"rtsp://admin:{password}@cam.local:554/a?b=c")
        except StreamsalError as error:
            assert "Zq" not in str(error)
            continue
        accepted += 1
        assert raw.origin == encoded and raw.name == "rtsp://cam.local:554/a?b=c" and "Zq" not in repr(raw)
    assert accepted > 1900


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("RTSP://u:100%@[::1]:8554/a", "rtsp://[::1]:8554/a"),
        ("http://cam/live@2", "http://cam/live@2"),
        ("http://cam/v.cgi?user=me&pwd=Zq&rate=0", "http://cam/v.cgi?user=me&pwd=***&rate=0"),
        ("rtsp://cam/user=me_password=Zq_channel=1", "rtsp://cam/user=me_password=***"),
        ("front door=rtsp://u:Zq@cam/a", "front door"),
        (0, "webcam 0"),
    ],
)
def test_names(given, name):
    assert source(given).name == name


@pytest.mark.parametrize(
    "given",
    [
        "rtsp:/admin:Zq@cam/a",
        "admin:Zq@cam/a",
        "ftp://admin:Zq@cam/a",
        "rtsp://admin:Zq/a",
        "rtsp://admin:Zq@",
        "http://cam/a\nhttp://admin:Zq@other/a",
        "rtsp://cam/a,rtsp://admin:Zq@other/a",
        "cam:554/user=admin&password=Zq",
        "rtsp://admin:12/Zq@cam/a",
        "rtsp://admin:Zq@10.0.0.5/live@2",
    ],
)
def test_a_mistyped_address_is_refused_without_being_shown(given):
    with pytest.raises(StreamsalError, match="address") as refusal:
        source(given)
    assert "Zq" not in str(refusal.value)


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", ""), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_password_from_a_file_as_people_save_it(tmp_path, encoding, ending):
    (tmp_path / "secret").write_bytes(f" é%41@ {ending}".encode(encoding))
    assert sent_password(source(Camera("rtsp://u@cam/a", password_file=tmp_path / "secret")).origin) == " é%41@ "


def test_a_password_from_the_environment_goes_only_to_addresses_with_a_user(monkeypatch):
    monkeypatch.setenv("STREAMSAL_CAMERA_PASSWORD", "shared")
    monkeypatch.setenv("STREAMSAL_CAMERA_PASSWORD_FRONT_DOOR", "own")
    assert sent_password(source("rtsp://u@cam/a").origin) == "shared"
    assert sent_password(source("front door=rtsp://u@cam/a").origin) == "own"
    assert source("rtsp://cam/a").origin.with_login == "rtsp://cam/a"


def test_files_and_webcams_are_told_apart(tmp_path):
    clip = write_clip(tmp_path / "a=b@c.mp4", swaying(2))
    (tmp_path / "text.mp4").write_text("no video")
    assert source(str(clip)).origin == PlayedFile(str(clip), False)
    assert source("HD Webcam C920").origin == Webcam("HD Webcam C920")
    for wrong, cause in [("missing.mp4", "No such file"), (tmp_path / "text.mp4", "not a video")]:
        with pytest.raises(StreamsalError, match=cause):
            source(wrong)
    with pytest.raises(StreamsalError, match="two cameras"):
        checked_sources([0, "0"])


def test_webcams_on_each_system(monkeypatch):
    listed = [("mic", "Desk microphone", ["audio"]), ("first", "Built-in", ["video"]), ("second", "Desk", ["video"])]
    devices = [SimpleNamespace(name=name, description=text, media_types=kinds) for name, text, kinds in listed]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda driver: devices)
    assert webcam_input("2", "linux")[:2] == ("/dev/video2", "v4l2")
    assert webcam_input("desk", "linux")[:2] == ("second", "v4l2")
    assert webcam_input("0", "darwin")[:2] == ("0:none", "avfoundation")
    assert webcam_input("0", "win32")[:2] == ("video=first", "dshow")
    with pytest.raises(NoSuchWebcamError, match="Built-in, Desk"):
        webcam_input("attic", "win32")


def test_times_follow_the_camera_through_jitter_and_survive_its_restarts():
    rng, timeline = np.random.default_rng(0), Timeline()
    arrivals_s = 100 + np.arange(300) / 30 + rng.uniform(0, 0.03, 300)
    stamps_s = [None if index == 150 else 7 + index % 100 / 30 + 900 * (index >= 250) for index in range(300)]
    times_s = np.array(list(map(timeline.time_s, arrivals_s, stamps_s)))
    assert times_s[0] == 0 and (np.diff(times_s) > 0).all()
    assert np.isclose(np.diff(times_s), 1 / 30).sum() > 290
    assert np.abs(times_s - np.arange(300) / 30).max() < 0.05


def test_a_mask_hides_its_region_from_the_model_and_the_map():
    masks, plain = (Mask(0.15, 0.15, 0.2, 0.3),), ArrayPicture(scene(at=(0.25, 0.3)))
    hidden = MaskedPicture(plain, masks)
    assert np.ptp(hidden.rgb(160, 90)) < 60 < np.ptp(plain.rgb(160, 90))
    assert np.array_equal(hidden.luma(160, 90)[50:], plain.luma(160, 90)[50:])
    density = masked_map(np.full((20, 20), 1 / 400, np.float32), masks)
    assert 0 < density[5, 5] < 1e-6 and density.sum() == pytest.approx(1)
    for wrong in [(10, 10, 200, 40), (0, 0, 0.5), (0, 0, 0, 1), ("a", 0, 1, 1), (0, 0, 1, float("nan"))]:
        with pytest.raises(StreamsalError, match="the mask"):
            source(Camera(0, masks=[wrong]))


def test_a_password_file_needs_a_user(tmp_path):
    (tmp_path / "secret").write_text("Zq")
    with pytest.raises(StreamsalError, match="needs a user"):
        source(Camera("rtsp://cam/a", password_file=tmp_path / "secret"))


def test_a_dictionary_names_cameras_and_an_address_is_no_folder():
    assert live({"door": "rtsp://cam/a", "desk": 0}, "signature").sources == ["door", "desk"]
    with pytest.raises(StreamsalError, match="where a path") as refusal:
        live(0, "signature", out="http://admin:Zq@cam/a")
    assert "Zq" not in str(refusal.value)
