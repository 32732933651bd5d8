# Summaries, tables and figures are cheap, and stay on the submitting host.
# A file in workflow/tables or workflow/figures says which results each one shows.

from twa.paper.report import captions


report: "../captions/workflow.rst"


rule summarize:
    input:
        needed(SUMMARY, METRICS),
    output:
        f"{SUMMARY}/summary.csv",
    log:
        f"{SUMMARY}/summarize.log",
    benchmark:
        f"{SUMMARY}/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=planner.command,
        plan=f"{SUMMARY}/planned.json",
    shell:
        "{params.stage} summarize {params.plan:q}"


rule render_table:
    input:
        metrics=needed(TABLE_JOB, METRICS),
        others=needed(TABLE_JOB, besides=METRICS),
    output:
        latex=f"{TABLE}.tex",
        markdown=f"{TABLE}.md",
        cells=report(
            f"{TABLE}.csv",
            caption="../captions/output.rst",
            category="Tables",
            labels=captions.labels,
        ),
        caption=f"{TABLE_JOB}/caption.txt",
    log:
        f"{TABLE_JOB}/table.log",
    benchmark:
        f"{TABLE_JOB}/benchmark.tsv"
    wildcard_constraints:
        name=planner.described("tables"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=planner.command,
        plan=f"{TABLE_JOB}/planned.json",
        caption=lambda wildcards, output: captions.as_rst(output.caption),
    shell:
        "{params.stage} table {params.plan:q}"


rule render_figure:
    input:
        metrics=needed(FIGURE_JOB, METRICS),
        others=needed(FIGURE_JOB, besides=METRICS),
    output:
        pdf=f"{FIGURE}.pdf",
        points=f"{FIGURE}.csv",
        png=report(
            f"{FIGURE}.png",
            caption="../captions/output.rst",
            category="Figures",
            labels=captions.labels,
        ),
        caption=f"{FIGURE}.txt",
    log:
        f"{FIGURE_JOB}/figure.log",
    benchmark:
        f"{FIGURE_JOB}/benchmark.tsv"
    wildcard_constraints:
        name=planner.described("figures"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=planner.command,
        plan=f"{FIGURE_JOB}/planned.json",
        caption=lambda wildcards, output: captions.as_rst(output.caption),
    shell:
        "{params.stage} figure {params.plan:q}"


rule render_report:
    input:
        tables=needed(REPORT, f"{TABLE}.tex"),
        figures=needed(REPORT, f"{FIGURE}.png"),
        others=needed(REPORT, besides=[f"{TABLE}.tex", f"{FIGURE}.png"]),
    output:
        page=report(
            f"{REPORT}.html",
            caption="../captions/report.rst",
            category="Report",
            labels=captions.labels,
        ),
        numbers=path("{budget}{partial}numbers.tex"),
    log:
        f"{REPORT}/report.log",
    benchmark:
        f"{REPORT}/benchmark.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=planner.command,
        plan=f"{REPORT}/planned.json",
    shell:
        "{params.stage} report {params.plan:q}"
