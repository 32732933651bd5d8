# Summaries, tables and figures are cheap, and stay on the submitting host.


rule summarize:
    input:
        wiring.inputs(layout.SPLIT),
        settings=path(layout.SPLIT, layout.SETTINGS),
    output:
        path(layout.SPLIT, "summary.csv"),
    log:
        path(layout.SPLIT, "summarize.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} summarize {input.settings:q}"


rule render_table:
    input:
        wiring.inputs(layout.TABLE),
        settings=path(layout.TABLE, layout.SETTINGS),
    output:
        multiext(path("{budget}{partial}tables/{name}"), ".tex", ".md", ".csv"),
    log:
        path(layout.TABLE, "table.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} table {input.settings:q}"


rule render_figure:
    input:
        wiring.inputs(layout.FIGURE),
        settings=path(layout.FIGURE, layout.SETTINGS),
    output:
        multiext(path("{budget}{partial}figures/{name}"), ".pdf", ".png", ".csv", ".txt"),
    log:
        path(layout.FIGURE, "figure.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} figure {input.settings:q}"
