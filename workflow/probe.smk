# The one job of `twa doctor --profile`. Its report is not declared, because the job has itself
# signalled, and Snakemake may then delete its outputs.

from dataclasses import asdict

from twa.paper.slurm.doctor import PROBE
from twa.paper.slurm.plugin import mend_slurm_plugins
from twa.paper.jobs.project import Project
from twa.paper.rules.terminal import progress_and_failures
from twa.paper.rules.values import use_this_python
from twa.settings.home import find_home

slurm = Project(find_home(), config).config.slurm
use_this_python()
mend_slurm_plugins(slurm)
logger.addFilter(progress_and_failures)


rule probe:
    output:
        touch("{folder}/done"),
    resources:
        **{name: value for name, value in asdict(slurm.request(PROBE)).items() if value},
    shell:
        "python -P -m twa.paper.slurm.probe {wildcards.folder}/order.json {wildcards.folder}/checks.json"
