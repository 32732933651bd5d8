# Summaries, tables and figures are cheap, and stay on the submitting host.
# A caption's function takes `output`, which keeps Snakemake from rerunning a job for its value.

from twa.planning.stages import report as report_stage
from twa.report import captions


report: "../captions/workflow.rst"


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
        multiext(path("{budget}{partial}tables/{name}"), ".tex", ".md"),
        report(
            path("{budget}{partial}tables/{name}.csv"),
            caption="../captions/exhibit.rst",
            category="Tables",
            labels=captions.labels,
        ),
        caption=path(layout.TABLE, "caption.txt"),
    log:
        path(layout.TABLE, "table.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
        caption=lambda wildcards, output: captions.restructured(output.caption),
    shell:
        "{params.stage} table {input.settings:q}"


rule render_figure:
    input:
        wiring.inputs(layout.FIGURE),
        settings=path(layout.FIGURE, layout.SETTINGS),
    output:
        multiext(path("{budget}{partial}figures/{name}"), ".pdf", ".csv"),
        report(
            path("{budget}{partial}figures/{name}.png"),
            caption="../captions/exhibit.rst",
            category="Figures",
            labels=captions.labels,
        ),
        caption=path("{budget}{partial}figures/{name}.txt"),
    log:
        path(layout.FIGURE, "figure.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
        caption=lambda wildcards, output: captions.restructured(output.caption),
    shell:
        "{params.stage} figure {input.settings:q}"


rule render_report:
    input:
        wiring.inputs(report_stage.FOLDER),
        settings=path(report_stage.FOLDER, layout.SETTINGS),
    output:
        report(
            path("{budget}{partial}report.html"),
            caption="../captions/report.rst",
            category="Report",
            labels=captions.labels,
        ),
        path("{budget}{partial}numbers.tex"),
    log:
        path(report_stage.FOLDER, "report.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=STAGE,
    shell:
        "{params.stage} report {input.settings:q}"
