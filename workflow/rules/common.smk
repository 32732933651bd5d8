from pathlib import Path

from twa import layout
from twa.planning.wiring import Wiring, fresh_clock, use_this_python

# `config` holds only the command line's overrides. Wiring reads and checks the files.
wiring = Wiring(workflow.basedir, config)
path = wiring.path
STAGE = wiring.command
CLOCK = fresh_clock(workflow.is_main_process)
ENVIRONMENT = str(Path(workflow.basedir, "envs/environment.yaml"))

use_this_python()


wildcard_constraints:
    **layout.WILDCARDS,


def asked_for():
    jobs = workflow.dag.targetjobs
    return sorted(workflow.dag.targetfiles) + [
        file for job in jobs if job.rule.norun for file in job.input
    ]
