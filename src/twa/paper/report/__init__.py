"""The paper's tables, figures and report of claims. Rendering them never imports torch."""
