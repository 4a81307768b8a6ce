# The checked config and sample sheet, and the files that follow from them.

import shlex
import sys
from pathlib import Path

BIN = Path(workflow.basedir) / "bin"
sys.dont_write_bytecode = True
sys.path.insert(0, str(BIN))

from plan import InputError, make_plan

IN_CONTAINERS = any(method.name == "APPTAINER" for method in workflow.deployment_settings.deployment_method)

try:
    for key in {"example", "help", "publish_dir_mode"} & config.keys():
        raise InputError(f"'{key}' is a parameter of the Nextflow pipeline alone")
    PLAN = make_plan(config)
    if set(PLAN["outdir"]) & set(",{}"):
        raise InputError("outdir cannot hold a comma, which separates lanes, or a brace, which starts a wildcard")
    if IN_CONTAINERS and not PLAN["container"]:
        raise InputError("running in containers needs 'container', the stages' image")
    if not IN_CONTAINERS and (PLAN["container"] or PLAN["multiqc_container"]):
        raise InputError("an image is named, but nothing would run in it; add --software-deployment-method apptainer")
except InputError as error:
    sys.exit(f"warpseq: {error.sentence()}")

OUT = PLAN["outdir"].rstrip("/")
SAMPLES = {sample["id"]: sample for sample in PLAN["samples"]}
LANES = {lane["id"]: lane for sample in PLAN["samples"] for lane in sample["lanes"]}
WITH_READS = [name for name, sample in SAMPLES.items() if sample["lanes"]]
INDEX = PLAN["index"] or f"{OUT}/align/reference.wsi"
MAPPED = WITH_READS if PLAN["index"] or PLAN["reference"] else []
SEARCHED_READS = WITH_READS if PLAN["hmm"] else []
SEARCHED_PROTEINS = [name for name, sample in SAMPLES.items() if sample["proteins"] and PLAN["hmm"]]
SPLIT_PROTEINS = [name for name in SEARCHED_PROTEINS if SAMPLES[name]["protein_parts"] > 1]
HIT_KINDS = ["tblout", "domtblout", "txt", "counts.tsv", "hmmscan.json"]
QC_INPUTS = {
    name + (f"_{mate}" if len(lane["reads"]) == 2 else ""): path
    for name, lane in LANES.items()
    for mate, path in enumerate(lane["reads"], 1)
}


def set_up_environment():
    """Finds the stages that came with these workflows, and lets a container see the files and the GPU."""
    found = shell("source {BIN:q}/task_setup.sh 0 && printenv PATH", read=True)
    os.environ.update(PATH=f"{found.rstrip()}:{BIN}")
    files = [*QC_INPUTS.values(), *(path for sample in SAMPLES.values() for path in sample["proteins"])]
    files += [PLAN[key] for key in ("reference", "index", "hmm") if PLAN[key]]
    files += [path for key in PLAN if key.endswith("_args") for path in PLAN[key]["files"]]
    folders = {os.path.dirname(locate(file)) for file in files for locate in (os.path.abspath, os.path.realpath)}
    binds = sorted(folders | {str(BIN.parent), os.path.abspath(OUT)})
    for engine in ("APPTAINER", "SINGULARITY"):
        os.environ[f"{engine}_BIND"] = ",".join(dict.fromkeys(filter(None, os.environ.get(f"{engine}_BIND", "").split(",") + binds)))
        os.environ[f"{engine}ENV_APPEND_PATH"] = str(BIN)
        if PLAN["gpus"]:
            os.environ[f"{engine}_NV"] = "1"


def one_of(names):
    """A wildcard's constraint."""
    return "|".join(re.escape(name) for name in names) or "(?!)"


def is_paired(sample):
    return SAMPLES[sample]["lanes"][0]["paired"]


def lane_reads(wildcards):
    return LANES[wildcards.name]["reads"]


def cores_for(described):
    """The threads function of a job on one of these lanes or samples."""
    return lambda wildcards: THREADS if GPUS else min(THREADS, described[wildcards.name]["useful_cores"])


def option_files(stage):
    return lambda wildcards: PLAN[f"{stage}_args"]["files"]


def options(stage, stem="{name}", before=""):
    """The params function of the user's options for a stage. Further outputs go to its folder extra/."""

    def text(wildcards):
        start = shlex.quote(f"{OUT}/{stage}/extra/{stem.format(**wildcards)}.")
        return " ".join([before, start.join(PLAN[f"{stage}_args"]["pieces"])])

    return text


def trimmed(mate):
    """The input function of one mate's files, which ends in "_1", "_2" or "", over a sample's lanes."""
    return lambda wildcards: [f"{OUT}/trim/{lane['id']}{mate}.trimmed.fastq.gz" for lane in SAMPLES[wildcards.name]["lanes"]]


def unmapped(*mates):
    return {"unmapped": [f"{OUT}/align/{{name}}.unmapped{mate}.fq.gz" for mate in mates]} if PLAN["remove_host"] else {}


def map_options(wildcards):
    groups = [word for lane in SAMPLES[wildcards.name]["lanes"] for word in ("-R", lane["read_group"])]
    return f"{options('map')(wildcards)} {shlex.join(groups)}"


def reads_to_search(wildcards):
    mates = ["_1", "_2"] if is_paired(wildcards.name) else [""]
    if PLAN["remove_host"]:
        return [f"{OUT}/align/{wildcards.name}.unmapped{mate}.fq.gz" for mate in mates]
    return [path for lane in zip(*(trimmed(mate)(wildcards) for mate in mates)) for path in lane]


def sample_proteins(wildcards):
    return SAMPLES[wildcards.name]["proteins"]


def part_stems(wildcards):
    parts = range(1, SAMPLES[wildcards.name]["protein_parts"] + 1)
    return [f"{OUT}/parts/{wildcards.name}.proteins.part{part}" for part in parts]


def part_hits(wildcards):
    return [f"{stem}.{kind}" for stem in part_stems(wildcards) for kind in HIT_KINDS]


PROGRAMS = sorted(
    program
    for program, used in {
        "warpseq-qc": LANES,
        "warpseq-trim": LANES,
        "warpseq-align-score": MAPPED,
        "warpseq-hmmscan": SEARCHED_READS + SEARCHED_PROTEINS,
    }.items()
    if used
)
REPORTS = [
    *(f"{OUT}/qc/{name}_fastqc.zip" for name in QC_INPUTS),
    *(f"{OUT}/trim/{name}.trim.json" for name in LANES),
    *(f"{OUT}/align/{name}.flagstat" for name in MAPPED),
    *(f"{OUT}/hmmscan/{name}.reads.hmmscan.json" for name in SEARCHED_READS),
    *(f"{OUT}/hmmscan/{name}.proteins.hmmscan.json" for name in SEARCHED_PROTEINS),
    f"{OUT}/logs/warpseq_mqc_versions.yml",
]
