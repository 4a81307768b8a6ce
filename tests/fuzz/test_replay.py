"""Each fuzz target passes its seeds, and the inputs with which it once found a fault."""

from pathlib import Path

import pytest
from fuzz.seeds import SEEDS, Material, write_seeds

FINDINGS = Path(__file__).parent / "findings"


@pytest.fixture(scope="module")
def material(bin_dir, tmp_path_factory):
    return Material(bin_dir, tmp_path_factory.mktemp("material"))


@pytest.mark.parametrize("target", SEEDS)
def test_seeds_and_findings_break_no_promise(warpseq, material, tmp_path, target):
    write_seeds(target, material, tmp_path)
    inputs = [*tmp_path.iterdir(), *FINDINGS.glob(f"{target}/*")]
    assert warpseq(f"fuzz-{target}", *inputs, timeout=60).stderr.count("Executed") == len(inputs) > 0


def test_every_target_has_seeds():
    assert {path.stem for path in Path(__file__).parent.glob("targets/*.cpp")} == set(SEEDS)
