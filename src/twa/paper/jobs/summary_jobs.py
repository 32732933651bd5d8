"""The jobs that gather results: a split's summary, flatness, and the paper's report."""

from twa.errors import UserError, suggest
from twa.paper.jobs.base import BaseProject
from twa.paper.jobs.catalogue import MEDIA, output_names, paper_labels, paper_outputs
from twa.paper.jobs.descriptions import is_wanted
from twa.paper.jobs.job import Job, distinct
from twa.paper.jobs.outputs import file_hash
from twa.paper.report.claims.spec import ReportSpec, Statements
from twa.paper.report.specs import OutputSpec, SummarySpec
from twa.settings.base import checked
from twa.settings.plugins import source_file
from twa.settings.resolve import count_domains, settings_for
from twa.settings.specs import Code, FlatnessSpec
from twa.settings.yaml_files import read_yaml
from twa.system import layout
from twa.system.layout import Result, Run, Split

_SHOWN = {"tables": (".tex",), "figures": (".png", ".csv", ".txt")}
"""The files of each table and figure that the report reads."""


def summary(project: BaseProject, wildcards: dict[str, str], code: Code) -> Job:
    split, config = Split.named(wildcards), project.config
    _, targets = count_domains(split, project.domains(split.dataset))
    if not targets:
        raise UserError(f"{split.folder} has no targets, so it has no accuracy to summarise.")
    listed = settings_for(config, split).methods
    methods = [method for method in listed if is_wanted(config, split, method)]
    if not methods:
        cause = "the only_* settings exclude them all" if listed else "no recipe lists any"
        raise UserError(f"There are no methods to summarise for {split.folder}: {cause}.")
    results = [split.result(method, seed) for method in methods for seed in config.seeds]
    spec = SummarySpec(
        code=code,
        split=split,
        methods=tuple(methods),
        seeds=config.seeds,
        versions={result.metrics: project.job(result.folder).digest for result in results},
    )
    return Job(split.folder, spec, tuple(spec.versions))


def flatness(project: BaseProject, wildcards: dict[str, str], code: Code) -> Job:
    run = Run.named(wildcards)
    result = Result(run, wildcards["strategy"])
    settings = settings_for(project.config, run.split, run.algorithm).flatness
    folders = [
        result.trials(done + 1, min(done + settings.trials_per_job, settings.trials))
        for done in range(0, settings.trials, settings.trials_per_job)
    ]
    spec = FlatnessSpec(
        code=code,
        result=result,
        versions={f"{folder}/{layout.TRIALS}": project.job(folder).digest for folder in folders},
    )
    return Job(result.flatness, spec, tuple(spec.versions))


def report(project: BaseProject, wildcards: dict[str, str], code: Code) -> Job:
    budget = layout.budget_of(wildcards["budget"])
    root = wildcards["budget"] + wildcards["partial"]
    templates = [source_file("twa.paper.report.claims").with_name("report.html")]
    templates += sorted(source_file("twa.system").with_name("templates").iterdir())
    versions = {file.name: file_hash(file) for file in templates}
    outputs, absent, measured, drawn = {}, [], list[str](), []
    for medium in MEDIA:
        names = paper_outputs(project, medium, budget)
        labels = paper_labels(project, medium)
        absent += [label for name, label in labels.items() if name not in names]
        for name in names:
            job = project.job(f"{root}{medium}/jobs/{name}")
            assert isinstance(job.spec, OutputSpec)
            outputs[f"{medium}/{name}"] = job.spec
            measured += job.inputs
            drawn += [f"{root}{medium}/{name}{suffix}" for suffix in _SHOWN[medium]]
    spec = ReportSpec(
        code=code,
        root=root,
        budget=budget,
        partial=bool(wildcards["partial"]),
        outputs=outputs,
        absent=tuple(absent),
        statements=_statements(project),
        versions=versions,
    )
    return Job(f"{root}report", spec, distinct(*measured, *drawn))


def _statements(project: BaseProject) -> Statements:
    found = checked(Statements, read_yaml(project.home / "workflow/claims.yaml"), "claims.yaml")
    known = [f"{medium}/{name}" for medium in MEDIA for name in output_names(project, medium)]
    measures = [claim.measure for claim in found.claims]
    measures += [number.measure for number in found.numbers.values()]
    for name in (name for measure in measures for name in measure.of):
        if name not in known:
            raise UserError(f"workflow/claims.yaml: there is no '{name}'. {suggest(name, known)}")
    return found
