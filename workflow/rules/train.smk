# Checkpoints are not declared, because Snakemake deletes the outputs of a job that fails.


rule train:
    input:
        wiring.inputs(layout.RUN),
        settings=path(layout.RUN, layout.SETTINGS),
    output:
        path(layout.RUN, "training.json"),
        path(layout.RUN, "history.csv"),
        [path(layout.RUN, f"{name}.safetensors") for name in layout.RECORDINGS],
    log:
        path(layout.RUN, "train.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(layout.RUN)
    resources:
        **wiring.resources(layout.RUN),
    params:
        stage=STAGE,
    shell:
        "{params.stage} train {input.settings:q} --threads {threads} --gpus {resources.gpu}"


rule fine_tune_experts:
    input:
        wiring.inputs(layout.EXPERTS),
        settings=path(layout.EXPERTS, layout.SETTINGS),
    output:
        path(layout.EXPERTS, "experts.safetensors"),
        path(layout.EXPERTS, "training.json"),
    log:
        path(layout.EXPERTS, "experts.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(layout.EXPERTS)
    resources:
        **wiring.resources(layout.EXPERTS),
    params:
        stage=STAGE,
    shell:
        "{params.stage} experts {input.settings:q} --threads {threads} --gpus {resources.gpu}"


onstart:
    if not workflow.non_local_exec:
        due = [job for job in workflow.dag.needrun_jobs() if job.name == "train"]
        wiring.warn_of_missing_gpu([job.input.settings for job in due])
