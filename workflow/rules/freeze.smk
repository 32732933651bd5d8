# Each folder's settings are written out on the submitting host, so a queued job cannot see later
# edits. The file itself decides staleness, which therefore survives the loss of .snakemake/.


rule freeze:
    input:
        # Newer than any result, so it counts as a change unless marked ancient.
        lambda wildcards: CLOCK if wiring.is_stale(wildcards) else ancient(CLOCK),
    output:
        path("{folder}", layout.SETTINGS),
    log:
        path("{folder}", "freeze.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        # Taking `output` keeps Snakemake from tracking the value as well, which `twa keep` needs.
        text=lambda wildcards, output: wiring.frozen_text(wildcards),
    shell:
        "printf '%s\\n' {params.text:q} >{output:q}"
