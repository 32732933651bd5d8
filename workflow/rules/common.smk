import os
import sys
from pathlib import Path

import twa
from twa import layout
from twa.planning.wiring import Wiring, fresh_clock

# `config` holds only the command line's overrides. Wiring reads and checks the files.
wiring = Wiring(workflow.basedir, config)
path = wiring.path
STAGE = wiring.command()
CLOCK = fresh_clock(workflow.is_main_process)
ENVIRONMENT = str(Path(workflow.basedir, "envs/environment.yaml"))

# Jobs use the Python and the twa that run Snakemake, activated or not.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
if (source := Path(twa.__file__).parents[1]).name == "src":
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(source), os.getenv("PYTHONPATH")]))


wildcard_constraints:
    **layout.WILDCARDS,


def asked_for():
    jobs = workflow.dag.targetjobs
    return sorted(workflow.dag.targetfiles) + [file for job in jobs if job.rule.norun for file in job.input]
