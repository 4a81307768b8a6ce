"""The manual's commands run as they are written, and its tables of options and its links are up to date."""

import gzip
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STAGE = re.compile(r"^(?:[^#\n]*\| )?warpseq-(?:qc|trim|align-score|hmmscan|hmmsearch) .*", re.MULTILINE)

# The inputs that the manual names, and the example's file that stands in for each.
STAND_INS = {
    r"(r1|R1|L\d_R1|[ab]_1|amplicons)\.fq\.gz": "lane1_1.fq.gz",
    r"(r2|R2|[ab]_2)\.fq\.gz": "lane1_2.fq.gz",
    r"(genome|ref|host)\.fa": "genome.fa",
    r".*\.hmm(\.gz)?": "profiles.hmm",
    r".*\.faa(\.gz)?": "proteins.faa",
}


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return STAGE.findall("".join(blocks).replace("\\\n", ""))


def provide(name, example, folder, peer):
    path = folder / name
    source = next((example / file for pattern, file in STAND_INS.items() if re.fullmatch(pattern, name)), None)
    if source is not None and source.suffix == ".gz":
        path.write_bytes(gzip.compress(b"".join(gzip.decompress(source.read_bytes()).splitlines(True)[:2000])))
    elif source is not None:
        path.write_bytes(gzip.compress(source.read_bytes()) if name.endswith(".gz") else source.read_bytes())
    elif name in ("reads.fa", "windows.fa"):
        path.write_text(f">{name}\nACGTTGCAAGGCTTAACC\n")
    elif name == "calls.bam":
        peer("samtools", "import", "-0", example / "single.fq.gz", "-o", path)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_their_order(page, example, tmp_path, peer, bin_dir):
    for command in commands_of(page):
        for name in re.split("[ ,]", " ".join(shlex.split(command, comments=True))):
            if not (tmp_path / name).exists():
                provide(name, example, tmp_path, peer)
        script = f"set -o pipefail; PATH={shlex.quote(str(bin_dir))}:$PATH; {command}"
        assert "version" in peer("bash", "-c", script, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("page", "command"),
    [
        ("align-score", "align-score map"),
        ("pairs-and-search", "align-score pairs"),
        ("pairs-and-search", "align-score search"),
        ("hmmscan", "hmmsearch"),
    ],
)
def test_a_stages_page_names_every_option(warpseq, page, command):
    text = (ROOT / "docs" / f"{page}.md").read_text() + (ROOT / "docs/running.md").read_text()
    flags = set(re.findall(r"--\w[\w-]*", warpseq(*command.split(), "--help").stdout))
    assert len(flags) > 5
    assert flags - set(re.findall(r"--\w[\w-]*", text)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
