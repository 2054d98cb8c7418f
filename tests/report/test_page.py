"""The page in headless Chromium."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import streamsal
from tests.clips import scene, swaying, write_clip, write_dataset
from tests.red_model import RedModel

MARKUP = "</script><!--<img src=x onerror=alert(1)> $style"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a copy of the page that is alone in its folder. It may make no request and raise no error."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.url.startswith(("blob:", "data:")) or r.is_navigation_request() or faults.append(r))

    def open_(video, **options):
        ((path, figures),) = streamsal.report(video, tmp_path / "page.html", model=RedModel(), **options).items()
        (tmp_path / "alone").mkdir()
        page.goto(shutil.copy(path, tmp_path / "alone" / "page.html").as_uri())
        page.wait_for_selector("body.ready")
        return page, figures

    yield open_
    page.close()
    assert faults == []


def drag(page, start, end):
    box = page.locator(".stage canvas").first.bounding_box()
    page.mouse.move(box["x"] + start[0] * box["width"], box["y"] + start[1] * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + end[0] * box["width"], box["y"] + end[1] * box["height"])
    page.mouse.up()


def saved(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


def heat_at(page, x, y):
    read = "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data[3]"
    return page.locator(".stage canvas").first.evaluate(read, [x, y])


def test_it_plays_with_its_heat_and_shots_and_names_stay_text(open_report, tmp_path):
    dark = (scene(at=(0.75, 0.5), seed=3) * np.linspace(0.1, 1, 320)[:, None]).astype(np.uint8)
    clip = write_clip(tmp_path / "<b>clip.mp4", [scene(at=(0.25, 0.5))] * 30 + [dark] * 30, sound=True)
    (tmp_path / "regions.csv").write_text(f"name,x,y,width,height\n{MARKUP},0,0,160,60\n")
    page, figures = open_report(clip, regions=tmp_path / "regions.csv")
    expect(page.locator("#regions td").first).to_have_text(MARKUP)
    expect(page.locator("h3")).to_have_text("<b>clip.mp4")
    expect(page.locator("td.predicted")).to_have_text(f"{figures['regions'][0]['predicted_share']:.1%}")
    expect(page.locator("#error")).to_contain_text("points")
    assert heat_at(page, 0.25, 0.5) > 100 > heat_at(page, 0.75, 0.5)

    expect(page.locator("#shots img")).to_have_count(2)
    page.locator("#shots button").last.click()
    expect(page.locator("#clock")).to_have_text("1.0 / 2.0 s")
    assert heat_at(page, 0.75, 0.5) > 100 > heat_at(page, 0.25, 0.5)
    page.click("#play")
    page.wait_for_function("document.querySelector('video').ended")
    expect(page.locator("#clock")).to_have_text("2.0 / 2.0 s")
    assert page.evaluate("document.querySelector('video').videoWidth") == 320
    page.uncheck("#show-heat")
    assert heat_at(page, 0.75, 0.5) == 0


def test_a_drawn_region_gives_the_figures_that_its_saved_file_does(open_report, tmp_path):
    study = write_dataset(tmp_path / "study", photos=0, clips=1)
    clip, other = study / "stimuli" / "0.mp4", write_clip(tmp_path / "b.mp4", swaying(20, size=(160, 90)))
    page, _ = open_report(clip, compare=other, gaze=study)
    drag(page, (0.6, 0.9), (0.1, 0.1))
    page.get_by_label("Name").fill('=cmd, "x"')
    page.get_by_label("From").fill("0.25")
    page.get_by_label("To", exact=True).fill("")  # to the end
    expect(page.locator("td.change").last).to_contain_text("points")

    shown = json.loads(saved(page, "#save-json", tmp_path / "shown.json").read_text())["regions"]
    assert 0.05 < shown[0]["recorded_share"] < 0.95  # the box's edge cuts through the gaze
    with saved(page, "#save-csv", tmp_path / "shown.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ['\'=cmd, "x"'] * 2
    regions = saved(page, "#save-regions", tmp_path / "drawn.csv")
    (again,) = streamsal.report(
        clip, tmp_path / "again.html", regions=regions, compare=other, gaze=study, model=RedModel()
    ).values()
    for drawn, computed in zip(shown, again["regions"], strict=True):
        assert (drawn["video"], drawn["name"]) == (computed["video"], computed["name"])
        shown_figures, own_figures = (np.array([*row.values()][2:], float) for row in (drawn, computed))
        np.testing.assert_allclose(shown_figures, own_figures, rtol=0.02, atol=0.003)

    page.get_by_text("Remove").click()
    expect(page.locator("#regions td")).to_have_count(0)


def test_a_photo_has_no_player_but_takes_regions(open_report, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), scene()[..., ::-1])
    page, _ = open_report(tmp_path / "photo.png")
    expect(page.locator("#play")).to_be_hidden()
    assert page.evaluate("document.querySelector('.stage img').naturalWidth") == 320
    drag(page, (0.1, 0.1), (0.5, 0.6))
    assert float(page.inner_text("td.area")[:-1]) == pytest.approx(20, abs=0.3)
    assert float(page.inner_text("td.predicted")[:-1]) > 95
