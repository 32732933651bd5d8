"""A search's trials, and the job that chooses among them.

Trial 3 is the ordinary run `erm+tuned-3`, or the strategy `twa+tuned-3`, with the seed 0.
"""

from twa.errors import UserError
from twa.paper.jobs.base import BaseProject
from twa.paper.jobs.job import Job, distinct
from twa.settings import resolve
from twa.settings.base import Needs
from twa.settings.config import Config
from twa.settings.runs import is_trial
from twa.settings.specs import ChoiceSpec, Code
from twa.system import layout
from twa.system.layout import ON_SOURCES, Result, Run, Split, bare, variants_in

_RULES = {"validation": "source validation", "backtest": "a backtest on the newest sources"}


def search_in(config: Config, name: str) -> str | None:
    """The variant that has a search, among those in a name such as `erm+10k+tuned`."""
    known = [variant for variant in variants_in(name) if variant in config.variants]
    searches = [variant for variant in known if config.variants[variant].search]
    if len(searches) > 1:
        raise UserError(f"'{name}' has two searches. Put their settings into one.")
    return searches[0] if searches else None


def numbered(config: Config, name: str) -> list[str]:
    """The name for each trial of its search, if it has a search."""
    search = search_in(config, name)
    if not search:
        return []
    names = []
    for number in range(1, 1 + len(config.variants[search].points())):
        variants = [f"{each}-{number}" if each == search else each for each in variants_in(name)]
        names.append("+".join([bare(name), *variants]))
    return names


def trials_of(config: Config, run: Run) -> list[Run]:
    """The runs that its search chooses among, if it has a search."""
    return [Run(run.split, name, seed=0) for name in numbered(config, run.algorithm)]


def with_judge(project: BaseProject, run: Run, strategy: str) -> Run:
    """The training that a strategy reads: if it has a search, the one that this strategy judges."""
    if search_in(project.config, run.algorithm) and strategy != _usual_judge(project, run):
        return run.judged_by(strategy)
    return run


def _usual_judge(project: BaseProject, run: Run) -> str:
    algorithm = resolve.plugin(project.config, "algorithms", run.algorithm).declared()
    return "last" if algorithm.refuses_strategy(Needs(recordings=("best",))) else "best"


def what_was_searched(config: Config, name: str) -> str:
    """A caption's words on what was tuned and how. They are empty without a search."""
    search = search_in(config, name)
    if not search:
        return ""
    variant = config.variants[search]
    return (
        f"{' with '.join(variant.search)} was chosen among "
        f"{len(variant.points())} trials of one seed, by {_RULES[variant.choose_by]}"
    )


def choose(project: BaseProject, wildcards: dict[str, str], code: Code) -> Job:
    config, run = project.config, Run.named(wildcards | {"seed": "0"})
    strategy = wildcards["of_strategy"].removeprefix("/")
    search = search_in(config, strategy or run.algorithm)
    if not search:
        raise UserError(f"'{strategy or run.algorithm}' names no variant with a search.")
    variant = config.variants[search]
    if strategy:
        choice = Result(run, strategy).choice
        trials = [Result(run, name) for name in numbered(config, strategy)]
    else:
        choice, judge = run.choice, run.judge or _usual_judge(project, run)
        trials = [Result(trial, judge) for trial in trials_of(config, run)]

    if variant.choose_by == "backtest":
        targets = _backtest_targets(project, run.split)
        trials = [Result(trial.run.with_targets(targets), trial.strategy) for trial in trials]
    else:
        trials = [Result(trial.run, trial.strategy + ON_SOURCES) for trial in trials]
    facts = [f"{trial.run.folder}/{layout.FACTS}" for trial in trials]
    spec = ChoiceSpec(
        code=code,
        choice=choice,
        rule=_RULES[variant.choose_by],
        points=tuple(variant.points()),
        facts=tuple(facts),
        versions={trial.metrics: project.job(trial.folder).digest for trial in trials},
        may_diverge=is_trial(config, run.algorithm),
    )
    return Job(layout.folder_of(choice), spec, distinct(*facts, *spec.versions))


def _backtest_targets(project: BaseProject, split: Split) -> str:
    """The newest sources: as many as the split has targets, but at most a third of them."""
    domains = project.domains(split.dataset)
    sources, targets = resolve.count_domains(split, domains)
    if sources < 2:
        raise UserError(f"A backtest needs two sources, and {split.folder} has one.")
    held_back = max(1, min(targets, sources // 3))
    return resolve.targets_after(sources - held_back, domains[:sources])
