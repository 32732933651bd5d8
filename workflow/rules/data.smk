# From published files to a store. Each training cuts its own seeded split from the store.


rule prepare:
    input:
        wiring.inputs(layout.DATA),
        settings=path(layout.DATA, layout.SETTINGS),
    output:
        path(layout.DATA, "store.json"),
        path(layout.DATA, "inputs.bin"),
        path(layout.DATA, "rows.bin"),
    log:
        path(layout.DATA, "prepare.log"),
    conda:
        ENVIRONMENT
    threads: wiring.threads(layout.DATA)
    resources:
        **wiring.resources(layout.DATA),
    params:
        stage=STAGE,
    shell:
        "{params.stage} prepare {input.settings:q} --threads {threads}"
