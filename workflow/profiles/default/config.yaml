# Found without being named, so that no --cores is needed. It would also override a named
# profile, and cap a whole cluster at this machine's size, so its limits are conditional.
__use_yte__: true
__definitions__:
  - import os, sys
  - from twa.system.gpus import given_gpus
?if not os.getenv("SNAKEMAKE_PROFILE") and not any(word.startswith(("--profile", "--executor", "-e")) for word in sys.argv):
  cores: all
  ?if given_gpus():
    resources:
      gpu: ?len(given_gpus())
# Stages report their own progress. A dry run keeps Snakemake's account of each job.
?if not any(word.startswith(("-n", "--dry", "-p", "--verbose")) for word in sys.argv):
  quiet: [rules, host]
keep-going: true
rerun-incomplete: true
scheduler: greedy
