# The names that people type.


rule tables:
    input:
        planner.paper_files("tables"),


rule figures:
    input:
        planner.paper_files("figures"),


rule paper:
    input:
        rules.tables.input,
        rules.figures.input,
        path(layout.prefix_of(planner.config.budget), "numbers.tex"),
        path(layout.prefix_of(planner.config.budget), "report.html"),


onsuccess:
    print(closing_words(workflow.dag))


# Our rules have taken their constraints. A user's rule may mean something else by {name}.
for wildcard in layout.WILDCARDS:
    del workflow.wildcard_constraints[wildcard]
