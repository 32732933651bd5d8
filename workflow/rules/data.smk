# From published files to a store. Each training cuts its own seeded split from the store.
# Downloads run on the submitting host, since compute nodes often have no network. Their output is
# a receipt: Snakemake deletes outputs, and a raw file may be the user's only copy.


rule download_dataset:
    input:
        settings=path(layout.DATA, "download", layout.SETTINGS),
    output:
        path(layout.DATA, "download", "receipt.json"),
    log:
        path(layout.DATA, "download", "download.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} download {input.settings:q}"


rule download_weights:
    input:
        settings=path(layout.PRETRAINED, layout.SETTINGS),
    output:
        path(layout.PRETRAINED, "receipt.json"),
    log:
        path(layout.PRETRAINED, "download.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} download {input.settings:q}"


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
