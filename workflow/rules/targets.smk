# The names that people type.


rule tables:
    input:
        wiring.exhibits("tables"),


rule figures:
    input:
        wiring.exhibits("figures"),


rule paper:
    input:
        rules.tables.input,
        rules.figures.input,
        path(layout.prefix_of(wiring.config.budget), "numbers.tex"),
        path(layout.prefix_of(wiring.config.budget), "report.html"),


onsuccess:
    print(wiring.closing_words(asked_for()))
