"""Written videos keep the source's timing, sound and colour."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from streamsal.video.encoders import encoder_settings
from streamsal.video.extent import read_extent
from streamsal.video.hdr import brightness_of
from streamsal.video.reader import read_frames
from streamsal.video.writer import write_video
from tests.clips import scene, swaying, write_clip
from tests.footage import sound_of, write_turned

SIZE = (160, 96)


def copy(source, out, crop=None, **options):
    with write_video(out, str(source), **options) as video:
        for frame in read_frames(str(source)):
            video.write(video.canvas.draw(frame.picture, crop), frame)
    return list(read_frames(str(out)))


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_times_and_sound_are_kept(tmp_path, name):
    times_s = 0.5 + np.r_[np.arange(10) * 0.04, 0.6 + np.arange(5) * 0.2]  # the sound starts first
    source = write_clip(tmp_path / name, swaying(15, size=SIZE), times_s=times_s, sound=True)
    assert [frame.time_s for frame in copy(source, tmp_path / "b.mp4")] == pytest.approx(times_s - 0.5, abs=1e-4)
    (old, old_start_s), (new, new_start_s) = sound_of(source), sound_of(tmp_path / "b.mp4")
    assert new_start_s + len(new) / 48000 == pytest.approx(old_start_s + len(old) / 48000, abs=0.025)
    assert np.abs(new[5000:-5000]).max() == pytest.approx(0.3, abs=0.05)


def test_sound_that_browsers_cannot_play_becomes_aac(tmp_path):
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        video, audio = container.add_stream("mpeg4", 10), container.add_stream("pcm_s16le", 22050)
        video.codec_context.width, video.codec_context.height = SIZE
        wave = (9830 * np.sin(np.arange(22050) / 8)).astype(np.int16).repeat(2)
        samples = av.AudioFrame.from_ndarray(wave[None], "s16", "stereo")
        samples.sample_rate = 22050
        container.mux([*audio.encode(samples), *audio.encode()])
        for rgb in swaying(10, size=SIZE):
            container.mux(video.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(video.encode())
    copy(tmp_path / "a.avi", tmp_path / "b.mp4")
    sound, start_s = sound_of(tmp_path / "b.mp4")
    assert (start_s, len(sound) / 48000) == pytest.approx((0, 1), abs=0.03)
    assert np.abs(sound[5000:-5000]).max() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("color_range", [1, 2])
def test_colour_tags_and_the_displayed_picture_are_kept(tmp_path, color_range):
    tags = {"colorspace": 1, "color_primaries": 9, "color_trc": 18, "color_range": color_range}
    source = write_turned(tmp_path / "a.mp4", [scene(SIZE)], 90, pixel_aspect=Fraction(3, 2), tags=tags)
    (old,), (new,) = read_frames(str(source)), copy(source, tmp_path / "b.mp4")
    assert {name: getattr(new.picture.stored, name) for name in tags} == tags
    assert new.picture.size == old.picture.size == (96, 240)
    assert np.abs(new.picture.rgb(48, 120).astype(int) - old.picture.rgb(48, 120)).mean() < 2


@pytest.mark.parametrize(
    "codec, pix_fmt", [("png", "rgb24"), ("mjpeg", "yuvj422p"), ("libx264", "yuv444p10le"), ("png", "gray")]
)
def test_any_format_and_odd_sizes_become_plain_420(tmp_path, codec, pix_fmt):
    ramp = np.linspace((0, 40, 0), (255, 200, 255), 161).astype(np.uint8)[None].repeat(97, axis=0)
    source = write_clip(tmp_path / "a.mov", [ramp], codec=codec, pix_fmt=pix_fmt)
    (old,), (new,) = read_frames(str(source)), copy(source, tmp_path / "b.mp4")
    assert new.picture.size == SIZE and new.picture.stored.format.name in ("yuv420p", "yuvj420p")
    assert np.abs(new.picture.rgb(40, 24).astype(int) - old.picture.rgb(40, 24)).mean() < 2.5


def test_a_crop_in_ten_bit_hevc(tmp_path):
    source = write_clip(tmp_path / "a.mp4", [scene(SIZE)], pix_fmt="yuv420p10le")
    options = {"codec": "libx265", "options": {"x265-params": "log-level=none"}, "faithful": True}
    (new,) = copy(source, tmp_path / "b.mp4", (16, 8, 64, 64), **options)
    assert new.picture.stored.format.name == "yuv420p10le"
    assert np.abs(new.picture.rgb(64, 64).astype(int) - scene(SIZE)[8:72, 16:80]).mean() < 5


def test_a_failed_write_leaves_nothing(tmp_path):
    source = str(write_clip(tmp_path / "a.mp4", swaying(3, size=SIZE)))
    with pytest.raises(KeyboardInterrupt), write_video(tmp_path / "b.mp4", source) as video:
        first = next(read_frames(source))
        video.write(video.canvas.draw(first.picture), first)
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


@pytest.mark.parametrize("options", [{"bf": "0"}, {"bf": "3", "b_strategy": "0"}])
@pytest.mark.parametrize("seed", range(4))
def test_a_last_frame_that_is_held_keeps_its_length(tmp_path, seed, options):
    rng = np.random.default_rng(seed)
    lengths_ms = [*(10 * rng.integers(4, 60, 2 + 3 * seed)).tolist(), 8000]
    pictures = [Image.fromarray(scene(SIZE, seed=index)) for index in range(len(lengths_ms))]
    pictures[0].save(tmp_path / "a.gif", save_all=True, append_images=pictures[1:], duration=lengths_ms)
    assert copy(tmp_path / "a.gif", tmp_path / "b.mp4", options=options)[-1].length_s == pytest.approx(8, abs=0.002)
    with av.open(str(tmp_path / "b.mp4")) as container:
        assert container.duration / 1000 == pytest.approx(sum(lengths_ms), abs=2)
    assert read_extent(str(tmp_path / "b.mp4")).duration_s == pytest.approx(sum(lengths_ms) / 1000, abs=0.002)


@pytest.mark.parametrize(
    ("name", "codec", "rate_hz", "layout"),
    [("a.flv", "libmp3lame", 11025, "mono"), ("a.asf", "wmav2", 44100, "stereo"), ("a.mkv", "flac", 48000, "4.0")],
)
def test_a_beep_keeps_its_time_and_its_channels(tmp_path, name, codec, rate_hz, layout):
    def beep_s(path):
        sound, start_s = sound_of(path)
        with av.open(str(path)) as container:
            return start_s + (np.abs(sound) > 0.1).argmax() / container.streams.audio[0].rate

    with av.open(str(tmp_path / name), "w") as container:
        video = container.add_stream("flv" if name == "a.flv" else "mpeg4", 10)
        audio = container.add_stream(codec, rate_hz, layout=layout, bit_rate=32_000 if codec != "wmav2" else 128_000)
        video.codec_context.width, video.codec_context.height = SIZE
        wave = np.float32(0.5 * np.sin(np.arange(rate_hz) / 3) * (np.arange(rate_hz) > rate_hz / 2))
        samples = av.AudioFrame.from_ndarray(np.tile(wave, (audio.layout.nb_channels, 1)), "fltp", layout)
        samples.sample_rate, samples.pts = rate_hz, 0
        container.mux([*audio.encode(samples), *audio.encode()])
        for rgb in swaying(10, size=SIZE):
            container.mux(video.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(video.encode())
    copy(tmp_path / name, tmp_path / "b.mp4")
    assert beep_s(tmp_path / "b.mp4") == pytest.approx(0.5 if codec == "flac" else beep_s(tmp_path / name), abs=0.01)
    with av.open(str(tmp_path / "b.mp4")) as container:
        assert container.streams.audio[0].layout.name == layout


def test_subtitles_chapters_and_the_title_are_kept_but_not_the_place(tmp_path):
    (tmp_path / "a.srt").write_text(
        "1\n00:00:00,200 --> 00:00:00,600\nGrüß <i>dich</i>\n\n2\n00:00:00,500 --> 00:00:00,900\nTwo\nlines\n", "utf-8"
    )
    sources = write_clip(tmp_path / "a.mp4", swaying(30, size=SIZE)), tmp_path / "a.srt"
    with (
        av.open(str(sources[0])) as clip,
        av.open(str(sources[1])) as text,
        av.open(str(tmp_path / "a.mkv"), "w") as new,
    ):
        new.metadata.update(title="A film", location="+48.1+011.5/")
        new.set_chapters([{"id": 1, "start": 1, "end": 2, "time_base": Fraction(1, 2), "metadata": {"title": "One"}}])
        for old, stream in [(each, new.add_stream_from_template(each.streams[0])) for each in (clip, text)]:
            for packet in (packet for packet in old.demux() if packet.size):
                packet.stream = stream
                new.mux(packet)
    copy(tmp_path / "a.mkv", tmp_path / "b.mp4", faithful=True)
    with av.open(str(tmp_path / "b.mp4")) as container:
        assert container.metadata["title"] == "A film" and "location" not in container.metadata
        assert [(each["metadata"]["title"], each["start"] * each["time_base"]) for each in container.chapters()] == [
            ("Start", 0),
            ("One", 0.5),
        ]
        cues = [(p.pts * p.time_base, bytes(p)[2:].decode()) for p in container.demux(subtitles=0) if p.size > 2]
    assert cues == [
        (Fraction(2, 10), "Grüß dich"),
        (Fraction(5, 10), "Grüß dich\nTwo\nlines"),
        (Fraction(6, 10), "Two\nlines"),
    ]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_the_brightness_of_hdr_is_kept(tmp_path, codec):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
    options = {"x265-params": f"log-level=none:master-display={display}:max-cll=1000,400"}
    source = write_clip(
        tmp_path / "a.mp4", swaying(3, size=SIZE), codec="libx265", pix_fmt="yuv420p10le", options=options
    )
    encoder, settings = encoder_settings(codec, "ultrafast", None)
    first = copy(source, tmp_path / "b.mp4", codec=encoder, options=settings, faithful=True)[0]
    assert brightness_of(first.picture.stored) == {"display": display, "light": "1000,400"}
