# Fitting sees the sources alone. Evaluation is the first to read a target.


rule fit_strategy:
    input:
        wiring.inputs(layout.RESULT),
        settings=path(layout.RESULT, layout.SETTINGS),
    output:
        path(layout.RESULT, "mixture.safetensors"),
        path(layout.RESULT, "fitting.json"),
    log:
        path(layout.RESULT, "fit.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(layout.RESULT)
    resources:
        **wiring.resources(layout.RESULT, share=0.1),
    params:
        stage=STAGE,
    shell:
        "{params.stage} fit {input.settings:q} --threads {threads} --gpus {resources.gpu}"


rule evaluate:
    input:
        wiring.inputs(layout.RESULT),
        rules.fit_strategy.output,
        settings=path(layout.RESULT, layout.SETTINGS),
    output:
        path(layout.RESULT, "metrics.json"),
        path(layout.RESULT, "predictions.csv"),
    log:
        path(layout.RESULT, "evaluate.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(layout.RESULT)
    resources:
        **wiring.resources(layout.RESULT, share=0.1),
    params:
        stage=STAGE,
    shell:
        "{params.stage} evaluate {input.settings:q} --threads {threads} --gpus {resources.gpu}"
