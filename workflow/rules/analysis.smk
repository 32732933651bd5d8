# The flatness Monte-Carlo and the toy. The ablations are ordinary runs with variants.

from twa.planning.stages import flatness, flatness_trials, toy


rule perturb_weights:
    input:
        wiring.inputs(flatness_trials.FOLDER),
        settings=path(flatness_trials.FOLDER, layout.SETTINGS),
    output:
        path(flatness_trials.FOLDER, "trials.json"),
    log:
        path(flatness_trials.FOLDER, "perturb.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(flatness_trials.FOLDER)
    resources:
        **wiring.resources(flatness_trials.FOLDER),
    params:
        stage=STAGE,
    shell:
        "{params.stage} perturb {input.settings:q} --threads {threads} --gpus {resources.gpu}"


rule gather_flatness:
    input:
        wiring.inputs(flatness.FOLDER),
        settings=path(flatness.FOLDER, layout.SETTINGS),
    output:
        path(flatness.FOLDER, "flatness.csv"),
    log:
        path(flatness.FOLDER, "flatness.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} flatness {input.settings:q}"


rule run_toy:
    input:
        settings=path(toy.FOLDER, layout.SETTINGS),
    output:
        path(toy.FOLDER, "toy.json"),
    log:
        path(toy.FOLDER, "toy.log"),
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources(toy.FOLDER),
    params:
        stage=STAGE,
    shell:
        "{params.stage} toy {input.settings:q}"
