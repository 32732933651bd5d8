# The names that people type.


rule tables:
    input:
        wiring.exhibits("tables"),


rule figures:
    input:
        wiring.exhibits("figures"),


onsuccess:
    print(wiring.closing_words(asked_for()))
