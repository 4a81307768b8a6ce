#!/usr/bin/env nextflow

include { EXAMPLE } from './modules/example'
include { JOIN_HITS } from './modules/join_hits'
include { MULTIQC } from './modules/multiqc'
include { SPLIT_PROTEINS } from './modules/split_proteins'
include { WARPSEQ_HMMSCAN as HMMSCAN_PARTS } from './modules/warpseq/hmmscan'
include { WARPSEQ_HMMSCAN as HMMSCAN_PROTEINS } from './modules/warpseq/hmmscan'
include { WARPSEQ_HMMSCAN as HMMSCAN_READS } from './modules/warpseq/hmmscan'
include { WARPSEQ_INDEX } from './modules/warpseq/index'
include { WARPSEQ_MAP } from './modules/warpseq/map'
include { WARPSEQ_QC } from './modules/warpseq/qc'
include { WARPSEQ_TRIM } from './modules/warpseq/trim'

// bin/plan.py checks the parameters and the sample sheet, for this engine and for Snakemake.
def runPlanner(argument) {
    def planner = ['python3', '-B', "${projectDir}/bin/plan.py", argument].execute()
    def output = new StringBuilder()
    def messages = new StringBuilder()
    planner.waitForProcessOutput(output, messages)
    if (planner.exitValue() != 0) {
        error(messages.toString().trim())
    }
    if (messages) {
        log.warn(messages.toString().trim())
    }
    return output.toString()
}

// Java spells file names in the locale's letters, and a batch job's locale is often C.
def checkLocale(names) {
    def foreign = names.find { name -> !java.nio.charset.StandardCharsets.US_ASCII.newEncoder().canEncode("${name}".toString()) }
    if (foreign && System.getProperty('sun.jnu.encoding') != 'UTF-8') {
        error("In this locale Nextflow cannot spell ${foreign}. Run 'export LC_ALL=C.UTF-8' first.")
    }
}

def makePlan(changes) {
    def given = params.collectEntries { name, value -> [name, value] } + changes
    checkLocale(given.values())
    def plan = new groovy.json.JsonSlurperClassic().parseText(runPlanner(groovy.json.JsonOutput.toJson(given)))
    checkLocale(plan.samples.collect { sample -> [sample.proteins, sample.lanes.collect { lane -> lane.reads }] }.flatten())
    return plan
}

def planExample(folder) {
    def inputs = [input: 'samples.csv', reference: 'genome.fa', hmm: 'profiles.hmm']
    return makePlan(inputs.collectEntries { name, base -> [name, params.containsKey(name) ? params[name] : "${folder}/${base}"] } + [example: false])
}

def literalFiles(names) {
    return names.collect { name -> file(name, glob: false) }
}

// conf/modules.config turns meta.options into ext.args. As files, its inputs make -resume notice when they change.
def stageOptions(given) {
    return [options: [pieces: given.pieces, files: literalFiles(given.files)]]
}

def withOptions(items, plan, parameter) {
    return items.combine(plan).map { row -> [row[0] + stageOptions(row[-1][parameter])] + row[1..-2] }
}

// Gathers [key, size, position, value] into [key, values by position], as soon as a key has all of its values.
def inOrder(items) {
    return items
        .map { key, size, position, value -> [groupKey(key, size), [position, value]] }
        .groupTuple()
        .map { key, values -> [key.getGroupTarget(), values.toSorted { entry -> entry[0] }.collect { entry -> entry[1] }] }
}

workflow PROTEINS {
    take:
    plan
    profiles

    main:
    def samples = plan
        .flatMap { run -> run.hmm ? run.samples.findAll { sample -> sample.proteins } : [] }
        .map { sample -> [[id: "${sample.id}.proteins".toString()], literalFiles(sample.proteins), sample.protein_parts] }
        .branch { _meta, _proteins, parts ->
            whole: parts == 1
            split: parts > 1
        }
    def options = plan.map { run -> run.protein_options }
    def whole = samples.whole.map { meta, proteins, _parts -> [meta, proteins] }
    HMMSCAN_PROTEINS(withOptions(whole, plan, 'hmmscan_args'), profiles, options)

    def parts = SPLIT_PROTEINS(samples.split).flatMap { meta, files ->
        files.collect { part ->
            [[id: "${meta.id}.${part.baseName}".toString(), whole: meta, parts: files.size(), position: part.baseName.drop(4) as Integer], part]
        }
    }
    HMMSCAN_PARTS(withOptions(parts, plan, 'hmmscan_args'), profiles, options)
    def searched = HMMSCAN_PARTS.out.tblout
        .join(HMMSCAN_PARTS.out.domtblout)
        .join(HMMSCAN_PARTS.out.text)
        .join(HMMSCAN_PARTS.out.counts)
        .join(HMMSCAN_PARTS.out.json)
        .map { row -> [row[0].whole, row[0].parts, row[0].position, [stem: row[0].id, files: row.tail()]] }
    JOIN_HITS(inOrder(searched).map { meta, done -> [meta, done.collect { part -> part.stem }, done.collectMany { part -> part.files }] })

    reports = HMMSCAN_PROTEINS.out.json.mix(JOIN_HITS.out.json)
    versions = HMMSCAN_PROTEINS.out.versions.mix(HMMSCAN_PARTS.out.versions)

    emit:
    reports
    versions
}

workflow READS {
    take:
    plan
    profiles

    main:
    def lanes = plan
        .flatMap { run -> run.samples }
        .flatMap { sample ->
            sample.lanes
                .withIndex()
                .collect { lane, position ->
                    def place = [sample: sample.id, lanes: sample.lanes.size(), position: position]
                    def sizes = [useful_cores: lane.useful_cores, sample_cores: sample.useful_cores]
                    [[id: lane.id, single_end: !lane.paired, read_group: lane.read_group] + place + sizes, literalFiles(lane.reads)]
                }
        }
    WARPSEQ_QC(withOptions(lanes, plan, 'qc_args'))
    WARPSEQ_TRIM(withOptions(lanes, plan, 'trim_args'))
    def trimmed_lanes = WARPSEQ_TRIM.out.reads.map { meta, reads ->
        def sample = [id: meta.sample, single_end: meta.single_end, useful_cores: meta.sample_cores]
        [sample, meta.lanes, meta.position, [reads: reads, group: meta.read_group]]
    }
    def samples = inOrder(trimmed_lanes).map { meta, parts ->
        [meta, parts.collectMany { lane -> lane.reads }, parts.collect { lane -> lane.group }]
    }

    def to_index = plan.filter { run -> run.reference && !run.index && run.samples.any { sample -> sample.lanes } }
    WARPSEQ_INDEX(to_index.map { run -> [[id: 'reference'], file(run.reference, glob: false)] })
    def given_index = plan.filter { run -> run.index }.map { run -> [[id: 'reference'], file(run.index, glob: false)] }
    def index = WARPSEQ_INDEX.out.index.mix(given_index).first()
    WARPSEQ_MAP(withOptions(samples, plan, 'map_args'), index, plan.map { run -> run.remove_host })

    def all_reads = samples
        .combine(plan)
        .filter { _meta, _reads, _groups, run -> !run.remove_host }
        .map { meta, reads, _groups, _run -> [meta, reads] }
    def to_search = all_reads.mix(WARPSEQ_MAP.out.unmapped).map { meta, reads -> [[id: "${meta.id}.reads".toString()], reads] }
    HMMSCAN_READS(withOptions(to_search, plan, 'hmmscan_args'), profiles, plan.map { run -> run.read_options })

    reports = WARPSEQ_QC.out.zip.mix(WARPSEQ_TRIM.out.json, WARPSEQ_MAP.out.flagstat, HMMSCAN_READS.out.json)
    versions = WARPSEQ_QC.out.versions.mix(WARPSEQ_TRIM.out.versions, WARPSEQ_MAP.out.versions, HMMSCAN_READS.out.versions)

    emit:
    reports
    versions
}

workflow {
    if (params.containsKey('help') && params.help.toString() != 'false') {
        log.info(runPlanner('--help'))
        log.info('Profiles, which combine: test, gpu, slurm, singularity, apptainer, docker')
        return
    }
    if (workflow.containerEngine && !params.container) {
        error("The ${workflow.containerEngine} profile needs --container, the stages' image.")
    }
    if (!workflow.containerEngine && (params.container || params.multiqc_container)) {
        error('An image is named, but nothing would run in it. Add the profile apptainer, singularity or docker.')
    }
    def checked = makePlan([:])
    def plan = checked.example ? EXAMPLE().map { folder -> planExample(folder) } : Channel.value(checked)
    def profiles = plan.filter { run -> run.hmm }.map { run -> file(run.hmm, glob: false) }

    READS(plan, profiles)
    PROTEINS(plan, profiles)
    def versions = READS.out.versions
        .mix(PROTEINS.out.versions)
        .map { path -> path.readLines().last().trim() }
        .unique()
        .collectFile(name: 'warpseq_mqc_versions.yml', newLine: true, sort: true)
    def reports = READS.out.reports.mix(PROTEINS.out.reports).flatMap { _meta, files -> [files].flatten() }.mix(versions)
    MULTIQC(reports.toSortedList { report -> report.name }, file("${projectDir}/assets/multiqc_config.yml", glob: false))
}
