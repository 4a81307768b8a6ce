"""The pages in a browser, the data files in MultiQC, and the manuals' tables of options."""

import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from stages.fastq import read_fastq

AWKWARD_NAME = "a<b>&\"c' <img src=x>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        assert not {"src", "href"} & dict(attrs).keys()
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def reports(warpseq, example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    shutil.copy(example / "lane1_1.fq.gz", folder / f"{AWKWARD_NAME}.fq.gz")
    mates = ["-i", f"{AWKWARD_NAME}.fq.gz", "-I", example / "lane1_2.fq.gz"]
    warpseq("trim", *mates, "-R", AWKWARD_NAME, "-j", "", cwd=folder)
    warpseq("qc", f"{AWKWARD_NAME}.fq.gz", cwd=folder)
    return [folder / "fastp.html", folder / f"{AWKWARD_NAME}_fastqc.html"]


@pytest.mark.parametrize("index", [0, 1])
def test_a_page_needs_nothing_else_and_names_stay_text(reports, index):
    page = Page(reports[index].read_text())
    assert AWKWARD_NAME in page.text
    assert "script" not in page.tags
    assert page.tags.count("figure") >= 9


@pytest.mark.parametrize("index", [0, 1])
def test_in_chromium_every_plot_is_drawn_and_nothing_overflows(reports, peer, tmp_path, index):
    probe = """<script>document.title = JSON.stringify({
        overflow: document.documentElement.scrollWidth - innerWidth,
        narrowest: Math.min(...[...document.querySelectorAll('figure>svg')].map(svg => svg.clientWidth)),
        empty: [...document.querySelectorAll('figure>svg>path.line')].filter(line => !line.getTotalLength()).length,
        verdict: document.querySelector('.verdict').getBoundingClientRect().top})</script>"""
    (tmp_path / "page.html").write_text(reports[index].read_text() + probe)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--window-size=1280,800"]
    dom = peer(
        "chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", tmp_path / "page.html"
    ).stdout
    layout = json.loads(dom.split("<title>")[1].split("</title>")[0])
    assert layout["overflow"] <= 0
    assert layout["narrowest"] > 400
    assert layout["empty"] == 0
    assert layout["verdict"] < 200


def test_multiqc_reads_both_stages(warpseq, peer, example, tmp_path):
    warpseq("trim", "-i", example / "lane1_1.fq.gz", "-I", example / "lane1_2.fq.gz", cwd=tmp_path)
    warpseq("qc", example / "lane1_1.fq.gz", "-o", tmp_path)
    peer("multiqc", ".", "--no-version-check", "-m", "fastp", "-m", "fastqc", cwd=tmp_path)
    reads = len(read_fastq(example / "lane1_1.fq.gz"))
    data = json.loads((tmp_path / "multiqc_data" / "multiqc_data.json").read_text())["report_saved_raw_data"]
    assert data["multiqc_fastqc"]["lane1_1"]["Total Sequences"] == reads
    (trimmed,) = data["multiqc_fastp"].values()
    assert trimmed["summary"]["before_filtering"]["total_reads"] == 2 * reads


@pytest.mark.parametrize("stage", ["qc", "trim"])
def test_the_manual_ends_in_todays_options(warpseq, stage):
    manual = Path(__file__).parents[2] / "docs" / f"{stage}.md"
    assert manual.read_text().endswith(warpseq(stage, "--help-table").stdout)
